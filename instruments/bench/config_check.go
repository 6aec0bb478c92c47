package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

// Limits that hold for any driver.
const (
	maxKeepOuts    = 100
	maxTravelMM    = 1e4
	maxGPIBAddress = 30
)

// MaxFrequencyGHz is the highest frequency of any source.
const MaxFrequencyGHz = 1e4

// MaxTargetHoleMM is the largest side of the alignment target's holes.
const MaxTargetHoleMM = 100

var fastestStage = instruments.Profile{SpeedMMS: 1e3, AccelerationMMS2: 1e5}

// Within fails, naming a key, unless its value lies in a range. NaN stands for a key that is missing.
func Within(key string, value, low, high float64) error {
	switch {
	case math.IsNaN(value):
		return fmt.Errorf("%s is required; give a value from %g to %g", key, low, high)
	case value < low || value > high:
		return fmt.Errorf("%s is %g; use %g to %g", key, value, low, high)
	}
	return nil
}

// Validate returns the first thing that is wrong with a config.
func (c Config) Validate() error {
	if c.SerialLibrary != transport.Bugst && c.SerialLibrary != transport.Tarm {
		return fmt.Errorf("serial_library is %q; use bugst or tarm", c.SerialLibrary)
	}
	_, lockIn := c.LockIn.choose(c.LockIn.LockInSettings)
	return cmp.Or(c.Stages.validate(), c.validateLinks(), lockIn,
		c.Source.validate(), c.Receiver.validate(),
		c.Stages.validateFrame("origin.forward", c.Origin.Forward), c.Stages.validateFrame("origin.backward", c.Origin.Backward),
		Within("origin.target_hole_mm", cmp.Or(c.Origin.TargetHoleMM, instruments.SmallestHoleMM), 1, MaxTargetHoleMM),
		Within("scan.blur_steps", c.Scan.BlurSteps, 0.01, 0.5),
		Within("scan.check_every_s", c.Scan.CheckEveryS, 1, 1e6),
		Within("scan.patience_s", c.Scan.PatienceS, 0, 86400))
}

// choose returns settings as this lock-in will apply them, or says why it cannot.
func (l LockIn) choose(settings instruments.LockInSettings) (instruments.LockInSettings, error) {
	driver, err := lockInDrivers.find(l.Driver)
	if l.LockInSettings = settings; err == nil && driver.Choose != nil {
		settings, err = driver.Choose(l)
	}
	if err != nil {
		return settings, err
	}
	if !slices.Contains([]int{6, 12, 18, 24}, settings.SlopeDB) {
		return settings, fmt.Errorf("lockin.slope_db is %d; use 6, 12, 18 or 24", settings.SlopeDB)
	}
	return settings, cmp.Or(Within("lockin.time_constant_ms", settings.TimeConstantMS, 1e-3, 3e4), Within("lockin.chop_hz", settings.ChopHz, 1, 1e7),
		Within("lockin.sensitivity_v", settings.SensitivityV, 1e-9, 1e3))
}

func (s Stages) validate() error {
	driver, err := stageDrivers.find(s.Driver)
	if err == nil && driver.Check != nil {
		err = driver.Check(s)
	}
	if err != nil {
		return err
	}
	if s.HomeFirst != "x" && s.HomeFirst != "y" && (s.HomeFirst != "z" || s.Z == nil) {
		return fmt.Errorf("stages.home_first is %q; use x, y or, if there is a z stage, z", s.HomeFirst)
	}
	if len(s.KeepOut) > maxKeepOuts {
		return fmt.Errorf("stages.keep_out has %d regions, and the limit is %d; join some", len(s.KeepOut), maxKeepOuts)
	}
	for i, box := range s.KeepOut {
		if !(box.MinXMM < box.MaxXMM && box.MinYMM < box.MaxYMM) || box.hasZ() && !(box.MinZMM < box.MaxZMM) {
			return fmt.Errorf("stages.keep_out %d is empty; each min must be below its max", i+1)
		}
		if box.hasZ() && s.Z == nil {
			return fmt.Errorf("stages.keep_out %d has limits in z, but there is no z stage; remove them, or add stages.z", i+1)
		}
		if box.overlaps(Around(instruments.Point{})) || box.overlaps(Around(s.Park)) {
			return fmt.Errorf("stages.keep_out %d covers home or the park position; move one of them", i+1)
		}
	}
	return cmp.Or(s.X.validate("stages.x"), s.Y.validate("stages.y"), s.Z.validate(), s.checkProfile(fastestStage),
		Within("stages.home_speed_mm_s", s.HomeSpeedMMS, 0.1, fastestStage.SpeedMMS),
		Within("stages.home_tolerance_mm", s.HomeToleranceMM, 0.01, 10),
		Within("stages.park.x_mm", s.Park.XMM, s.X.MinMM, s.X.MaxMM), Within("stages.park.y_mm", s.Park.YMM, s.Y.MinMM, s.Y.MaxMM))
}

func (s Stages) checkProfile(fastest instruments.Profile) error {
	return cmp.Or(Within("stages.speed_mm_s", s.SpeedMMS, 0.01, fastest.SpeedMMS),
		Within("stages.acceleration_mm_s2", s.AccelerationMMS2, 0.1, fastest.AccelerationMMS2))
}

func (a Axis) validate(key string) error {
	return cmp.Or(Within(key+".min_mm", a.MinMM, -maxTravelMM, maxTravelMM), Within(key+".max_mm", a.MaxMM, a.MinMM, maxTravelMM))
}

func (s Stages) validateFrame(key string, f instruments.Frame) error {
	return cmp.Or(Within(key+".x_mm", f.XMM, s.X.MinMM, s.X.MaxMM), Within(key+".y_mm", f.YMM, s.Y.MinMM, s.Y.MaxMM),
		Within(key+".rotation_deg", f.RotationDeg, -MaxRotationDeg, MaxRotationDeg))
}

// validateLinks keeps one instrument's commands from being sent to another. Instruments of one driver may share a port.
func (c Config) validateLinks() error {
	type user struct {
		key, driver string
		Link
	}
	var users []user
	for _, axis := range c.Stages.Axes() {
		users = append(users, user{"stages", c.Stages.Driver, Link{Endpoint: axis.Endpoint}})
	}
	users = append(users, user{"lockin", c.LockIn.Driver, c.LockIn.Link})
	for i, s := range c.Source.synthesizers() {
		if s == nil {
			continue
		}
		if err := portRequired(synthesizerKeys[i], s.Link); err != nil {
			return err
		}
		users = append(users, user{synthesizerKeys[i], synthesizerKeys[i], s.Link})
	}
	for i, u := range users {
		if err := u.validate(u.key); err != nil {
			return err
		}
		for _, other := range users[:i] {
			apart := u.GPIBAddress != nil && other.GPIBAddress != nil && *u.GPIBAddress != *other.GPIBAddress
			if u.Name() != "" && u.Name() == other.Name() && u.driver != other.driver && !apart {
				return fmt.Errorf("%s and %s are both on %s; give each its own port or gpib_address", other.key, u.key, u.Name())
			}
		}
	}
	return nil
}

func (l Link) validate(key string) error {
	if l.GPIBAddress != nil {
		if err := Within(key+".gpib_address", float64(*l.GPIBAddress), 0, maxGPIBAddress); err != nil {
			return err
		}
	}
	return Within(key+".baud", float64(l.Resolved().Baud), 300, 1e6)
}

func (s Source) validate() error {
	if err := cmp.Or(Within("source.frequency_ghz", s.FrequencyGHz, 1, MaxFrequencyGHz), Within("source.multiplier", s.Multiplier, 1, 1000),
		Within("source.intermediate_ghz", s.IntermediateGHz, -100, 100)); err != nil {
		return err
	}
	for i, synthesizer := range s.synthesizers() {
		if synthesizer == nil {
			continue
		}
		key := synthesizerKeys[i]
		if synthesizer.PowerDBm == nil || synthesizer.MaxPowerDBm == nil || !(synthesizer.MinGHz > 0 && synthesizer.MaxGHz > 0) {
			return fmt.Errorf("%s needs power_dbm, max_power_dbm, min_ghz and max_ghz; take the limits from the multiplier's data sheet", key)
		}
		if err := cmp.Or(Within(key+".max_power_dbm", *synthesizer.MaxPowerDBm, -150, 40),
			Within(key+".power_dbm", *synthesizer.PowerDBm, -150, *synthesizer.MaxPowerDBm)); err != nil {
			return err
		}
		if drive := s.driveGHz()[i]; !(drive >= synthesizer.MinGHz && drive <= synthesizer.MaxGHz) {
			return fmt.Errorf("%g GHz needs %.6g GHz from %s; stay within its %g to %g GHz",
				s.FrequencyGHz, drive, key, synthesizer.MinGHz, synthesizer.MaxGHz)
		}
	}
	return nil
}

func (r Receiver) validate() error {
	if r.Response.Proportional() { // any attenuation is a fixed one
		return Within("receiver.attenuation_db", r.AttenuationDB, 0, 200)
	}
	if r.Response != instruments.Logarithmic {
		return fmt.Errorf("receiver.response is %.40q; use log, linear or amplitude", r.Response)
	}
	if n := len(r.StepsDB); n < 4 || n > 16 {
		return fmt.Errorf("there are %d attenuator steps (receiver.steps_db); give one for each marking of the knob from 0 dB, 4 to 16 of them", n)
	}
	var markings []float64
	for i, db := range r.StepsDB {
		markings = append(markings, float64(i*MarkingDB))
		if err := Within(fmt.Sprintf("receiver.steps_db at the %d dB marking", i*MarkingDB), db, markings[i]-4, markings[i]+4); err != nil {
			return err
		}
	}
	if !slices.Contains(markings, r.AttenuationDB) {
		return fmt.Errorf("receiver.attenuation_db is %g; use one of the markings %v", r.AttenuationDB, markings)
	}
	return Within("receiver.volts_per_db", r.VoltsPerDB, 1e-6, 1)
}
