// Package bench assembles a bench from its config, over a dialer that it is given. Travel, keep-out and power limits
// are enforced here, beneath every caller. One goroutine owns a Bench.
package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/apt"
	"github.com/thzlab/thzlab/instruments/sr830"
	"github.com/thzlab/thzlab/instruments/transport"
)

// Options is what a bench is given from outside.
type Options struct {
	Dial     transport.Dialer
	Clock    instruments.Clock
	Operator instruments.Operator
	// Notify, if set, is told of each fault that Do recovers from.
	Notify func(fault error)
	// StateDir, if not empty, keeps the last homing and any suspected stall, so that later commands know of them.
	StateDir string
}

// Bench is the connected instruments.
type Bench struct {
	Clock instruments.Clock

	config   Config
	options  Options
	identity instruments.Identity
	links    *links // nil while disconnected
	lockIn   instruments.LockIn
	readTime time.Duration
	stages
	source
}

// Open connects and uploads the settings. Nothing moves, and the source is left as it is.
func Open(ctx context.Context, config Config, options Options) (*Bench, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	b := &Bench{Clock: options.Clock, config: config, options: options}
	if err := b.connect(ctx); err != nil {
		return nil, err
	}
	b.loadRecord()
	return b, nil
}

// Config is the config, with the lock-in and the source as last set.
func (b *Bench) Config() Config { return b.config }

// Identity names the instruments.
func (b *Bench) Identity() instruments.Identity { return b.identity }

// WithLockIn lends the lock-in to a function, and says in any error which instrument failed.
func (b *Bench) WithLockIn(use func(instruments.LockIn) error) error {
	return b.aboutLockIn(use(b.lockIn))
}

// ReadTime is how long the lock-in took to answer for one reading.
func (b *Bench) ReadTime() time.Duration { return b.readTime }

// connect does nothing while the bench is connected.
func (b *Bench) connect(ctx context.Context) error {
	if b.links != nil {
		return nil
	}
	b.links = newLinks(b.options.Dial)
	for _, part := range []func(context.Context) error{b.connectStages, b.connectLockIn, b.connectSource} {
		if err := part(ctx); err != nil {
			b.disconnect()
			return err
		}
	}
	return nil
}

// disconnect halts the stages and drops every link, as an exchange that was cut short leaves one in an unknown state.
func (b *Bench) disconnect() {
	if b.links != nil {
		b.halt()
		b.links.close()
		b.links = nil
	}
}

// Close halts the stages, puts the synthesizers back as they were found, and frees the ports.
func (b *Bench) Close() error {
	b.disconnect()
	return b.restoreSource()
}

// recognize records an instrument's identity or, on a reconnect, insists on it.
func recognize(known *string, found string) error {
	if *known != "" && *known != found {
		return fmt.Errorf("found %s where %s was; put the cables back, or set usb_serial in the bench config", found, *known)
	}
	*known = found
	return nil
}

func about(what string, e transport.Endpoint, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%s on %s: %w", what, e.Name(), err)
}

func (b *Bench) connectStages(ctx context.Context) error {
	config := b.config.Stages
	generation, _ := apt.GenerationOf(config.Controller)
	if config.AcceptModel != "" {
		generation.Models = append(generation.Models, config.AcceptModel)
	}
	controllers := map[string]*apt.Controller{}
	open := func(i AxisIndex, axis Axis) error {
		if controllers[axis.Name()] == nil {
			conn, err := b.links.conn(ctx, axis.Endpoint)
			if err != nil {
				return err
			}
			options := apt.Options{Generation: generation, Bays: axis.Bay > 0, Acknowledge: config.Acknowledge}
			if controllers[axis.Name()], err = apt.Open(ctx, conn, b.Clock, options); err != nil {
				return err
			}
		}
		options := apt.AxisOptions{Bay: axis.Bay, Profile: config.Profile, HomeSpeedMMS: config.HomeSpeedMMS, TravelMM: max(axis.MaxMM, 100)}
		if i == X {
			options.TriggerMode = byte(config.TriggerMode)
		}
		stage, err := controllers[axis.Name()].Axis(ctx, options)
		if err != nil {
			return err
		}
		b.axes[i] = stage
		return recognize([]*string{&b.identity.StageX, &b.identity.StageY}[i], stage.Identity())
	}
	b.axes = [2]instruments.Axis{}
	for i, axis := range config.Axes() {
		if err := open(AxisIndex(i), axis); err != nil {
			return b.aboutAxis(AxisIndex(i), err)
		}
	}
	_, err := b.Locate(ctx)
	return err
}

func (b *Bench) connectLockIn(ctx context.Context) error {
	link, err := b.links.messenger(ctx, b.config.LockIn.Link)
	if err != nil {
		return b.aboutLockIn(err)
	}
	lockIn, err := sr830.Open(ctx, link)
	if err == nil {
		b.lockIn, err = lockIn, recognize(&b.identity.LockIn, lockIn.Identity())
	}
	if err == nil {
		err = lockIn.Configure(ctx, b.config.LockIn.LockInSettings)
	}
	if err == nil {
		start := b.Clock.Now()
		_, err = lockIn.Read(ctx)
		b.readTime = b.Clock.Now().Sub(start)
	}
	return b.aboutLockIn(err)
}

func (b *Bench) aboutLockIn(err error) error { return about("lock-in", b.config.LockIn.Endpoint, err) }
