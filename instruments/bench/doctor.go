package bench

import (
	"cmp"
	"context"
	"fmt"

	"github.com/thzlab/thzlab/instruments/transport"
)

// Finding is one line of a health check.
type Finding struct {
	Part    string `json:"part"`
	Healthy bool   `json:"healthy"`
	Text    string `json:"text"`
}

// Examine connects to each instrument by itself, so that one fault does not hide the next. Nothing moves.
func Examine(ctx context.Context, config Config, options Options) []Finding {
	b := newBench(config, options)
	b.links, b.jobs = newLinks(options), 1
	on := b.parts
	defer b.disconnect()
	var findings []Finding
	report := func(part string, err error, format string, args ...any) bool {
		finding := Finding{part, err == nil, fmt.Sprintf(format, args...)}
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
		sample, err := on.LockIn.Read(ctx)
		err = cmp.Or(err, FlagFault(sample.Flags))
		text := fmt.Sprintf("%.4f V, about %.0f dB above the floor", sample.Volts, config.Receiver.Nominal().LevelDB(sample.Volts))
		if config.Receiver.Response.Proportional() {
			text = fmt.Sprintf("%.4g V", sample.Volts)
		}
		report("signal", err, "%s", text)
		// A source under control is off between jobs.
		if err == nil && config.LockIn.MonitorInput != 0 && config.Source.Synthesizer == nil {
			report("monitor", config.LockIn.MonitorFault(sample.MonitorV, 0), "%.3f V", sample.MonitorV)
		}
	}
	if config.Source.Synthesizer != nil || config.Source.Oscillator != nil {
		err := on.Source.connect(ctx, b.links)
		report("source", err, "synthesizer %q, oscillator %q", b.identity.Source, b.identity.Oscillator)
	}
	return findings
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
			return Finding{port, true, fmt.Sprintf("%s at %d baud", lockIn.Identity(), baud)}
		}
		finding.Text = err.Error()
	}
	return finding
}
