package bench

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

// Finding is one line of a health check.
type Finding struct {
	Part    string `json:"part"`
	Healthy bool   `json:"healthy"`
	// Doubtful marks what is no fault of an instrument, but is not as it has to be for a scan.
	Doubtful bool   `json:"doubtful,omitempty"`
	Text     string `json:"text"`
}

// Examine connects to each instrument by itself, so that one fault does not hide the next. Nothing moves.
func Examine(ctx context.Context, config Config, options Options) []Finding {
	b := newBench(config, options)
	b.links, b.jobs = newLinks(options), 1
	on := b.parts
	defer b.disconnect()
	var findings []Finding
	report := func(part string, err error, format string, args ...any) bool {
		finding := Finding{Part: part, Healthy: err == nil, Text: fmt.Sprintf(format, args...)}
		if err != nil {
			finding.Text = err.Error()
		}
		findings = append(findings, finding)
		return err == nil
	}
	if err := on.Stages.connect(ctx, b.links); report("stages", err, "%s", on.Stages.describeStages()) {
		on.Stages.loadRecord()
		report("position", nil, "%s", on.Stages.describePosition())
		for i := range AxisIndex(len(on.Stages.stages)) {
			if config.Stages.Driver == Bridge { // the one call that neither connecting nor a scan that goes well would try
				err := on.Stages.about(i, on.Stages.device(i).Halt(false))
				report("halt "+i.String(), err, "answered; thzlab home and thzlab move try the calls that move it")
			}
		}
	}
	if err := on.LockIn.connect(ctx, b.links); report("lock-in", err, "%s", b.identity.LockIn) {
		config = b.config
		level, err := on.LockIn.glance(ctx)
		text, found := config.describeSignal(level)
		if report("signal", err, "%s", text) {
			findings[len(findings)-1].Doubtful = !found
		}
		// A source under control is off between jobs.
		if err == nil && config.LockIn.MonitorInput != 0 && config.Source.Synthesizer == nil {
			report("monitor", config.LockIn.MonitorFault(level.MonitorV, 0), "%.3f V", level.MonitorV)
		}
	}
	if config.Source.Synthesizer != nil || config.Source.Oscillator != nil {
		err := on.Source.connect(ctx, b.links)
		report("source", err, "synthesizer %q, oscillator %q", b.identity.Source, b.identity.Oscillator)
	}
	return findings
}

// glance takes just enough readings to tell a signal from noise. Unlike Average, it does not mind a source that is off.
func (m *Meter) glance(ctx context.Context) (level Average, err error) {
	const readings = 12
	volts := make([]float64, readings)
	for i := range volts {
		sample, err := m.Read(ctx)
		if err = cmp.Or(err, FlagFault(sample.Flags)); err != nil {
			return level, err
		}
		volts[i], level.MonitorV = sample.Volts, sample.MonitorV
	}
	level.Volts, level.NoiseV = stat.MeanStdDev(volts, nil)
	return level, nil
}

func (c Config) describeSignal(level Average) (text string, found bool) {
	const leastDB = 3
	if c.Receiver.Response.Proportional() {
		text, found = fmt.Sprintf("%.4g V", level.Volts), level.Volts > instruments.SignalNoises*level.NoiseV
	} else {
		db := c.Receiver.Nominal().LevelDB(level.Volts)
		text, found = fmt.Sprintf("%.4f V, about %.0f dB above the floor", level.Volts, db), db > leastDB
	}
	if found {
		return text, true
	}
	advice := "That is right if the probe is out of the beam; otherwise check the source, the attenuator and the detector's cable"
	if c.Source.Synthesizer != nil {
		advice = "That is right while the synthesizer is off; thzlab read switches it on"
	}
	return fmt.Sprintf("none: %.2g V is only the detector's floor. %s", level.Volts, advice), false
}

func (m *Mover) describeStages() string {
	identity := m.bench.identity
	text := fmt.Sprintf("x is %s, y is %s", identity.StageX, identity.StageY)
	if identity.StageZ != "" {
		text += ", z is " + identity.StageZ
	}
	return text
}

// describePosition finds no fault, as every job homes first if it has to.
func (m *Mover) describePosition() string {
	at := fmt.Sprintf("at (%.3f, %.3f) mm", m.position().XMM, m.position().YMM)
	if zMM := m.place().ZMM; zMM != nil {
		at += fmt.Sprintf(" and z = %.3f mm", *zMM)
	}
	text := "homed, " + at
	if !m.homed() {
		if text = "not homed; run thzlab home, or let the next scan do it"; m.driver.Forgetful {
			text = at + ", but " + text
		}
	} else if m.record.Doubted {
		text = "steps may have been lost in an earlier scan; run thzlab home, or let the next scan do it"
	}
	for i, s := range m.stages {
		if s.reported.AtLimit {
			text += fmt.Sprintf("; stage %s is on a limit switch", AxisIndex(i))
		}
	}
	return text
}

// ExamineLockIn asks a port that no config names whether an SR830 is on it, at each of its usual speeds.
// Stage controllers are never probed, as the wrong addressing can hang one.
func ExamineLockIn(ctx context.Context, port string, dial transport.Dialer) Finding {
	finding := Finding{Part: port}
	for _, baud := range []int{19200, 9600} {
		links := newLinks(Options{Dial: dial})
		lockIn, err := openSR830(ctx, links, LockIn{Link: Link{Endpoint: transport.Endpoint{Port: port, Baud: baud}}})
		links.close()
		if err == nil {
			return Finding{Part: port, Healthy: true, Text: fmt.Sprintf("%s at %d baud", lockIn.Identity(), baud)}
		}
		finding.Text = err.Error()
	}
	return finding
}
