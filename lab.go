package thzlab

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/sim"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/awake"
	"github.com/thzlab/thzlab/scan"
)

// LabOptions says which bench to open, and who is watching. The callbacks may be nil; they run on the goroutine that uses the Lab.
type LabOptions struct {
	Dir    string       // the lab folder; empty is the current one
	Bench  string       // a built-in name or a path
	Config *BenchConfig // takes the place of Bench
	// Resuming is the folder of an experiment that is being continued. The calibrations and axes in it count as the lab's.
	Resuming string

	// Operator is asked each prompt. If it is nil, a real bench asks at the terminal. A twin carries the prompt out
	// once Operator, if any, has returned.
	Operator instruments.Operator
	Speed    float64 // paces a twin at this multiple of real time; 0 is unpaced
	// Rehearse runs on a throw-away twin with the bench's settings, free of faults, and writes nothing to the lab folder.
	// The twin has a calibration for each that the lab folder has.
	Rehearse bool
	WireLog  string // a new file for all traffic
	Replay   string // a wire log that plays the instruments

	Pauser   *scan.Pauser
	Progress func(scan.Progress)
	Notify   func(text string) // a line for whoever is watching
	// Troubled is told of each fault that the bench tries to recover from, with the bench time until it gives up, and then of nil.
	Troubled func(fault error, giveUpIn time.Duration)
	// Prompted is called before each prompt is put to anyone, and again once it has been carried out. Its error fails the prompt.
	Prompted func(prompt instruments.Prompt, done bool) error
}

// Lab is a session on one bench. One goroutine owns it; others stop it through the context and pause it through the Pauser.
type Lab struct {
	options   LabOptions
	config    *BenchConfig
	bench     *bench.Bench
	twin      *twin.Twin // nil unless the bench is a twin in this process
	wiring    bench.Options
	mounted   string            // what the operator last mounted in this session
	stack     instruments.Mount // the same, with its files, whatever has happened since
	zMM       float64
	store     *calibrate.Store
	closers   []func() error
	simulated bool
	thin      bool   // the experiment was begun on a twin with thin layers
	announced string // the ID of the calibration whose age was last shown
}

// OpenLab connects to a bench. Nothing moves. The caller must Close it.
func OpenLab(ctx context.Context, o LabOptions) (*Lab, error) {
	l, err := wireLab(o)
	if err != nil {
		return nil, err
	}
	if l.bench, err = bench.Open(ctx, l.config.Config, l.wiring); err != nil {
		return nil, l.CloseAfter(err)
	}
	l.closers = append(l.closers, l.bench.Close)
	l.simulated = o.Replay != "" || sim.Simulated(l.bench.Identity())
	l.thin = o.Resuming != "" && runs.BegunThin(o.Resuming)
	if !l.simulated {
		l.closers = append(l.closers, awake.Hold())
	}
	if o.Rehearse {
		err = l.imitateCalibrations(ctx, calibrate.NewStore(o.Dir))
	} else if o.Resuming != "" {
		err = l.store.IncludeRun(o.Resuming, l.simulated, configuredOrigin)
	}
	if err != nil {
		return nil, l.CloseAfter(err)
	}
	return l, nil
}

// WithLab opens a lab for one job.
func WithLab[T any](ctx context.Context, o LabOptions, job func(*Lab) (T, error)) (result T, err error) {
	l, err := OpenLab(ctx, o)
	if err != nil {
		return result, err
	}
	defer func() { err = l.CloseAfter(err) }()
	return job(l)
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

// CloseAfter closes the lab, and keeps both that and a job's error on one line.
func (l *Lab) CloseAfter(err error) error {
	closing := l.Close()
	if err != nil && closing != nil && l.options.Replay == "" { // a replay that failed is also unfinished
		return fmt.Errorf("%w; also, %w", err, closing)
	}
	return cmp.Or(err, closing)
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

// Identity is what the instruments call themselves.
func (l *Lab) Identity() instruments.Identity { return l.bench.Identity() }
