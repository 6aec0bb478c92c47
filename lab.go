package thzlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/sim"
	"github.com/thzlab/thzlab/instruments/transport"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/scan"
)

// LabOptions says which bench to open, and who is watching. The callbacks may be nil; they run on the goroutine that uses the Lab.
type LabOptions struct {
	Dir    string       // the lab folder; empty is the current one
	Bench  string       // a built-in name or a path
	Config *BenchConfig // takes the place of Bench

	// Operator is asked each prompt. If it is nil, a real bench asks at the terminal. A twin carries the prompt out
	// once Operator, if any, has returned.
	Operator instruments.Operator
	Speed    float64 // paces a twin at this multiple of real time; 0 is unpaced
	// Rehearse runs on a throw-away twin with the bench's settings, free of faults, and writes nothing to the lab folder.
	// If that has a calibration, so has the twin.
	Rehearse bool
	WireLog  string // a new file for all traffic
	Replay   string // a wire log that plays the instruments

	Pauser   *scan.Pauser
	Progress func(scan.Progress)
	Notify   func(text string) // a line for whoever is watching
	// Prompted is called before each prompt is put to anyone, and again once it has been carried out. Its error fails the prompt.
	Prompted func(prompt instruments.Prompt, done bool) error
	// Watch is called as each scan starts or resumes, and the function that it returns, if any, when the scan ends.
	Watch func(*scan.Folder) (ended func())
}

// Lab is a session on one bench. One goroutine owns it; others stop it through the context and pause it through the Pauser.
type Lab struct {
	options   LabOptions
	config    *BenchConfig
	bench     *bench.Bench
	twin      *twin.Twin // nil unless the bench is a twin in this process
	wiring    bench.Options
	mounted   string // what the operator last mounted in this session
	closers   []func() error
	simulated bool
}

// OpenLab connects to a bench. Nothing moves. The caller must Close it.
func OpenLab(ctx context.Context, o LabOptions) (*Lab, error) {
	l, err := wireLab(o)
	if err != nil {
		return nil, err
	}
	if l.bench, err = bench.Open(ctx, l.config.Config, l.wiring); err != nil {
		return nil, l.closeAfter(err)
	}
	l.closers = append(l.closers, l.bench.Close)
	l.simulated = o.Replay != "" || sim.Simulated(l.bench.Identity())
	if !l.simulated {
		l.closers = append(l.closers, keepAwake())
	}
	if o.Rehearse && len(calibrationFiles(o.Dir)) > 0 {
		watched := l.options
		l.options = LabOptions{Dir: watched.Dir, Rehearse: true}
		_, err = l.Calibrate(ctx, nil)
		if l.options, l.mounted = watched, ""; err != nil {
			return nil, l.closeAfter(err)
		}
	}
	return l, nil
}

// WithLab opens a lab for one job.
func WithLab[T any](ctx context.Context, o LabOptions, job func(*Lab) (T, error)) (result T, err error) {
	l, err := OpenLab(ctx, o)
	if err != nil {
		return result, err
	}
	defer func() { err = l.closeAfter(err) }()
	return job(l)
}

// wireLab sets up the clock, the dialer and the operator, and connects to nothing.
func wireLab(o LabOptions) (_ *Lab, err error) {
	l := &Lab{options: o, config: o.Config}
	if l.config == nil {
		l.config, err = LoadBench(o.Bench)
	} else {
		err = l.config.check()
	}
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = l.closeAfter(err)
		}
	}()
	l.wiring = bench.Options{Operator: instruments.OperatorFunc(l.ask), StateDir: cmp.Or(o.Dir, ".")}
	l.wiring.Notify = func(fault error) { l.notify("fault: %v; trying again", fault) }
	switch {
	case o.Replay != "":
		err = l.wireReplay()
	case o.Rehearse || l.config.Twin != nil:
		err = l.wireTwin()
	case o.Speed != 0:
		err = errors.New("only a twin in this process can be paced; leave out --speed")
	default:
		l.wiring.Dial, l.wiring.Clock = transport.System(l.config.SerialLibrary), instruments.WallClock(1)
		if l.config.Served != nil {
			l.wiring.Clock = instruments.WallClock(l.config.Served.Speed)
		}
	}
	if err == nil && o.WireLog != "" {
		err = l.logWire()
	}
	return l, err
}

func (l *Lab) wireTwin() (err error) {
	if speed := l.options.Speed; speed != 0 {
		if err := bench.Within("--speed", speed, 0.1, MaxSpeed); err != nil {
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
	log, err := safefile.Read(l.options.Replay)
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
		return err
	}
	l.wiring.Dial = transport.Record(l.wiring.Dial, l.wiring.Clock, file)
	l.closers = append(l.closers, file.Close)
	return nil
}

// Close halts the stages, puts the source back as it was found, and frees the bench.
func (l *Lab) Close() (err error) {
	for len(l.closers) > 0 {
		last := len(l.closers) - 1
		if failure := l.closers[last](); err == nil {
			err = failure
		}
		l.closers = l.closers[:last]
	}
	return err
}

// closeAfter closes the lab, and keeps both that and a job's error on one line.
func (l *Lab) closeAfter(err error) error {
	closing := l.Close()
	if err != nil && closing != nil && l.options.Replay == "" { // a replay that failed is also unfinished
		return fmt.Errorf("%w; also, %w", err, closing)
	}
	return cmp.Or(err, closing)
}

func (l *Lab) ask(ctx context.Context, prompt instruments.Prompt) error {
	if l.options.Prompted == nil {
		return l.askHands(ctx, prompt)
	}
	if err := l.options.Prompted(prompt, false); err != nil {
		return err
	}
	if err := l.askHands(ctx, prompt); err != nil {
		return err
	}
	return l.options.Prompted(prompt, true)
}

// askHands passes a prompt to whoever carries it out.
func (l *Lab) askHands(ctx context.Context, prompt instruments.Prompt) error {
	hands := l.options.Operator
	if hands != nil {
		if err := hands.Ask(ctx, prompt); err != nil {
			return err
		}
	}
	var standIn instruments.Operator
	switch {
	case l.options.Replay != "":
		return nil
	case l.twin != nil:
		standIn = l.twin
	case l.config.Served != nil:
		standIn = twin.RemoteOperator(l.config.Served.Operator)
	case hands == nil:
		return Terminal().Ask(ctx, prompt)
	default:
		return nil
	}
	if hands == nil {
		l.notify("%s (done by the twin)", prompt.Text)
	}
	return standIn.Ask(ctx, prompt)
}

func (l *Lab) notify(format string, args ...any) {
	if l.options.Notify != nil {
		l.options.Notify(fmt.Sprintf(format, args...))
	}
}

// Config is the bench config as it was opened.
func (l *Lab) Config() *BenchConfig { return l.config }

// Simulated reports whether the instruments are not real, however they were reached.
func (l *Lab) Simulated() bool { return l.simulated }

// Twin is the twin behind the bench, or nil if there is none in this process. It is for tests, to inject faults and to score against the truth.
func (l *Lab) Twin() *twin.Twin { return l.twin }

// Now is bench time.
func (l *Lab) Now() time.Time { return l.wiring.Clock.Now() }

// Wait lets bench time pass.
func (l *Lab) Wait(ctx context.Context, d time.Duration) error { return l.wiring.Clock.Sleep(ctx, d) }
