package bench

import (
	"cmp"
	"context"
	"fmt"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/sr830"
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
	b := &Bench{Clock: options.Clock, config: config, options: options, links: newLinks(options.Dial)}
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
	if err := b.connectStages(ctx); report("stages", err, "x is %s, y is %s", b.identity.StageX, b.identity.StageY) {
		statuses, err := b.Locate(ctx)
		b.loadRecord()
		report("position", err, "%s", b.describePosition(statuses))
	}
	if err := b.connectLockIn(ctx); report("lock-in", err, "%s", b.identity.LockIn) {
		sample, err := b.Read(ctx)
		err = cmp.Or(err, FlagFault(sample.Flags))
		report("signal", err, "%.4f V, about %.0f dB above the floor", sample.Volts, sample.Volts/config.Receiver.VoltsPerDB)
		// A source under control is off between jobs.
		if err == nil && config.LockIn.MonitorInput != 0 && config.Source.Synthesizer == nil {
			report("monitor", b.MonitorFault(sample.MonitorV, 0), "%.3f V", sample.MonitorV)
		}
	}
	if config.Source.Synthesizer != nil || config.Source.Oscillator != nil {
		err := b.connectSource(ctx)
		report("source", err, "synthesizer %q, oscillator %q", b.identity.Source, b.identity.Oscillator)
	}
	return findings
}

// describePosition finds no fault, as every job homes first if it has to.
func (b *Bench) describePosition(statuses [2]instruments.AxisStatus) string {
	text := fmt.Sprintf("homed, at (%.3f, %.3f) mm", b.to[X], b.to[Y])
	if !b.homed {
		text = "not homed; run thzlab home, or let the next scan do it"
	} else if b.record.Doubted {
		text = "steps may have been lost in an earlier scan; run thzlab home, or let the next scan do it"
	}
	for i, status := range statuses {
		if status.AtLimit {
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
		links := newLinks(dial)
		identity, err := identifyLockIn(ctx, links, Link{Endpoint: transport.Endpoint{Port: port, Baud: baud}})
		links.close()
		if err == nil {
			return Finding{port, true, fmt.Sprintf("%s at %d baud", identity, baud)}
		}
		finding.Text = err.Error()
	}
	return finding
}

func identifyLockIn(ctx context.Context, links *links, link Link) (string, error) {
	messenger, err := links.messenger(ctx, link)
	if err != nil {
		return "", err
	}
	lockIn, err := sr830.Open(ctx, messenger)
	if err != nil {
		return "", err
	}
	return lockIn.Identity(), nil
}
