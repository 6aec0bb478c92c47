package thzlab

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/transport"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/textfile"
)

// wireLab sets up the clock, the dialer and the operator, and connects to nothing.
func wireLab(o LabOptions) (_ *Lab, err error) {
	l := &Lab{options: o}
	if l.config, err = givenOrLoaded(o.Config, o.Bench); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = l.CloseAfter(err)
		}
	}()
	l.wiring = bench.Options{Operator: instruments.OperatorFunc(l.ask), Pauser: o.Pauser, StateDir: cmp.Or(o.Dir, "."), Logged: o.WireLog != ""}
	l.wireFaults()
	switch {
	case o.Replay != "" && (o.Speed != 0 || o.Rehearse):
		err = errors.New("a replay takes its time and its instruments from the wire log; leave out the speed and the rehearsal")
	case o.Replay != "":
		err = l.wireReplay()
	case o.Rehearse || l.config.Twin != nil:
		err = l.wireTwin()
	case o.Speed != 0:
		err = errors.New("only a twin in this process can be paced; leave out the speed")
	default:
		l.wiring.Dial, l.wiring.Clock = transport.System(l.config.SerialLibrary), instruments.WallClock(1)
		if l.config.Served != nil {
			l.wiring.Clock = instruments.WallClock(l.config.Served.Speed)
		}
	}
	l.store = calibrate.NewStore(l.options.Dir)
	if err == nil && o.WireLog != "" {
		err = l.logWire()
	}
	return l, err
}

// wireFaults tells of a fault outside a scan once, however often it is retried. A scan journals its own.
func (l *Lab) wireFaults() {
	told := false
	l.wiring.Notify = func(fault error) {
		if !told {
			l.notify("fault: %v; trying again", fault)
		}
		told = true
	}
	l.wiring.Troubled = func(fault error, giveUpIn time.Duration) {
		if fault == nil && told {
			told = false
			l.notify("recovered")
		}
		if l.options.Troubled != nil {
			l.options.Troubled(fault, giveUpIn)
		}
	}
}

func (l *Lab) wireTwin() (err error) {
	if speed := l.options.Speed; speed != 0 {
		if err := bench.Within("the speed", speed, minSpeed, maxSpeed); err != nil {
			return err
		}
	}
	o := l.config.twinOptions()
	if l.options.Rehearse {
		o.Settings.Faults, o.Settings.FaultsPerHour, o.Settings.Axis = nil, 0, twin.Axis{}
		dir, err := os.MkdirTemp("", "thzlab-rehearsal-")
		if err != nil {
			return err
		}
		l.options.Dir, l.wiring.StateDir = dir, ""
		l.closers = append(l.closers, func() error { return os.RemoveAll(dir) })
	} else {
		o.Dir = twin.StateDir(l.options.Dir, o.Bench, o.Settings)
		l.wiring.StateDir = o.Dir
	}
	if l.twin, err = twin.Open(o); err != nil {
		return err
	}
	l.twin.Speed, l.wiring.Dial, l.wiring.Clock = l.options.Speed, l.twin.Dial, l.twin
	l.closers = append(l.closers, l.twin.Close)
	return nil
}

func (l *Lab) wireReplay() error {
	log, err := safefile.ReadAtMost(l.options.Replay, transport.MaxLogBytes)
	if err == nil {
		log, err = textfile.Decode(log)
	}
	if err != nil {
		return err
	}
	playback, err := transport.Replay(log)
	if err != nil {
		return fmt.Errorf("%s: %w", l.options.Replay, err)
	}
	l.wiring.Dial, l.wiring.Clock, l.wiring.StateDir = playback.Dial, playback, ""
	l.closers = append(l.closers, playback.Done)
	return nil
}

func (l *Lab) logWire() error {
	if err := safefile.CheckFree(l.options.WireLog); err != nil {
		return err
	}
	// Unbuffered, as the last lines before a crash are the ones that matter.
	file, err := os.OpenFile(l.options.WireLog, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("cannot write the wire log (%w); give a file in a folder that exists", err)
	}
	l.wiring.Dial = transport.Record(l.wiring.Dial, l.wiring.Clock, file)
	l.closers = append(l.closers, file.Close)
	return nil
}
