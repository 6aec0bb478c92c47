package bench

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/apt"
	"github.com/thzlab/thzlab/instruments/sr830"
	"github.com/thzlab/thzlab/instruments/transport"
)

const maxKeepOuts = 100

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
	return cmp.Or(c.Stages.validate(), c.validateLinks(), sr830.Validate(c.LockIn.LockInSettings),
		c.Source.validate(), c.Receiver.validate(),
		c.Stages.validateFrame("origin.forward", c.Origin.Forward), c.Stages.validateFrame("origin.backward", c.Origin.Backward),
		Within("scan.blur_steps", c.Scan.BlurSteps, 0.01, 0.5),
		Within("scan.check_every_s", c.Scan.CheckEveryS, 1, 1e6),
		Within("scan.patience_s", c.Scan.PatienceS, 0, 86400))
}

func (s Stages) validate() error {
	generation, known := apt.GenerationOf(s.Controller)
	if !known {
		return fmt.Errorf("stages.controller is %q; use bsc20x or bsc10x", s.Controller)
	}
	if s.HomeFirst != "x" && s.HomeFirst != "y" {
		return fmt.Errorf("stages.home_first is %q; use x or y", s.HomeFirst)
	}
	if s.TriggerMode != 0 && s.Controller != "bsc20x" {
		return errors.New("stages.trigger_mode needs a bsc20x controller; set it to 0")
	}
	if axes := s.Axes(); axes[0].Name() == axes[1].Name() && axes[0].Name() != "" && (s.X.Bay == s.Y.Bay || s.X.Bay == 0 || s.Y.Bay == 0) {
		return errors.New("stages.x and stages.y are the same motor; give each its own bay or port")
	}
	if len(s.KeepOut) > maxKeepOuts {
		return fmt.Errorf("stages.keep_out has %d regions, and the limit is %d; join some", len(s.KeepOut), maxKeepOuts)
	}
	for i, box := range s.KeepOut {
		if !(box.MinXMM < box.MaxXMM && box.MinYMM < box.MaxYMM) {
			return fmt.Errorf("stages.keep_out %d is empty; each min must be below its max", i+1)
		}
		if box.overlaps(Around(instruments.Point{})) || box.overlaps(Around(s.Park)) {
			return fmt.Errorf("stages.keep_out %d covers home or the park position; move one of them", i+1)
		}
	}
	return cmp.Or(s.X.validate("stages.x"), s.Y.validate("stages.y"),
		Within("stages.speed_mm_s", s.SpeedMMS, 0.01, generation.Fastest.SpeedMMS),
		Within("stages.acceleration_mm_s2", s.AccelerationMMS2, 0.1, generation.Fastest.AccelerationMMS2),
		Within("stages.home_speed_mm_s", s.HomeSpeedMMS, 0.1, 5),
		Within("stages.home_tolerance_mm", s.HomeToleranceMM, 0.01, 10),
		Within("stages.trigger_mode", float64(s.TriggerMode), 0, 255),
		Within("stages.park.x_mm", s.Park.XMM, s.X.MinMM, s.X.MaxMM), Within("stages.park.y_mm", s.Park.YMM, s.Y.MinMM, s.Y.MaxMM))
}

func (a Axis) validate(key string) error {
	const longestStageMM = 150
	return cmp.Or(Within(key+".bay", float64(a.Bay), 0, 3),
		Within(key+".min_mm", a.MinMM, 0, longestStageMM), Within(key+".max_mm", a.MaxMM, a.MinMM, longestStageMM))
}

func (s Stages) validateFrame(key string, f instruments.Frame) error {
	return cmp.Or(Within(key+".x_mm", f.XMM, s.X.MinMM, s.X.MaxMM), Within(key+".y_mm", f.YMM, s.Y.MinMM, s.Y.MaxMM),
		Within(key+".rotation_deg", f.RotationDeg, -MaxRotationDeg, MaxRotationDeg))
}

// validateLinks keeps one instrument's commands from being sent to another.
func (c Config) validateLinks() error {
	axes := c.Stages.Axes()
	if axes[0].Name() == "" || axes[1].Name() == "" {
		return errors.New("stages.port is required; see the ports with: thzlab doctor")
	}
	keys, links := []string{"stages", "stages", "lockin"}, []Link{{Endpoint: axes[0].Endpoint}, {Endpoint: axes[1].Endpoint}, c.LockIn.Link}
	for i, s := range c.Source.synthesizers() {
		if s != nil {
			keys, links = append(keys, synthesizerKeys[i]), append(links, s.Link)
		}
	}
	for i := 2; i < len(links); i++ {
		link, address := links[i], 0
		if link.GPIBAddress != nil {
			address = *link.GPIBAddress
		}
		if link.Name() == "" {
			return fmt.Errorf("%s.port is required; see the ports with: thzlab doctor", keys[i])
		}
		if err := cmp.Or(Within(keys[i]+".gpib_address", float64(address), 0, 30), Within(keys[i]+".baud", float64(link.Resolved().Baud), 300, 1e6)); err != nil {
			return err
		}
		for j, other := range links[:i] {
			if other.Name() == link.Name() && (link.GPIBAddress == nil || other.GPIBAddress == nil || *other.GPIBAddress == address) {
				return fmt.Errorf("%s and %s are both on %s; give each its own port or gpib_address", keys[j], keys[i], link.Name())
			}
		}
	}
	if c.LockIn.GPIBAddress == nil && c.LockIn.Baud > 19200 {
		return fmt.Errorf("lockin.baud is %d; an SR830 goes up to 19200", c.LockIn.Baud)
	}
	return nil
}

func (s Source) validate() error {
	if err := cmp.Or(Within("source.frequency_ghz", s.FrequencyGHz, 1, 1e4), Within("source.multiplier", s.Multiplier, 1, 1000),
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
			return fmt.Errorf("%g GHz needs %.6g GHz from %s; stay within its %g to %g GHz", s.FrequencyGHz, drive, key, synthesizer.MinGHz, synthesizer.MaxGHz)
		}
	}
	return nil
}

func (r Receiver) validate() error {
	if n := len(r.StepsDB); n < 4 || n > 16 {
		return fmt.Errorf("receiver.steps_db has %d values; give one for each marking of the knob from 0 dB, 4 to 16 of them", n)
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
