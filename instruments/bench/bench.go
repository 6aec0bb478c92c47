// Package bench assembles a bench from its config, over a dialer that it is given, with drivers from a table that programs can add to.
// Travel, keep-out and power limits are enforced here, beneath every caller, and every move is watched here.
//
// One goroutine owns a Bench. The instruments can be reached only through the Session that Do and Try lend to a job.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

// Options is what a bench is given from outside.
type Options struct {
	Dial     transport.Dialer
	Clock    instruments.Clock
	Operator instruments.Operator
	// Pauser, if set, can hold every job, and with it all motion.
	Pauser Pauser
	// Notify, if set, is told of each fault that Do recovers from.
	Notify func(fault error)
	// Troubled, if set, is told of each fault of any job, with the patience that is left, and gets nil when the job has got on again.
	Troubled func(fault error, giveUpIn time.Duration)
	// StateDir, if not empty, keeps the last homing and any suspected stall, so that later commands know of them.
	StateDir string
	// Logged leaves out the homings that earlier commands have timed, as a replay of the wire log could not know of them.
	Logged bool
}

// Bench is the instruments of one config. It connects to them again whenever a fault has dropped the links.
type Bench struct {
	*shared
	parts  Session
	links  *Links // nil while disconnected
	closed bool
}

// shared is what the parts of a bench have in common.
type shared struct {
	Clock instruments.Clock

	config    Config
	options   Options
	identity  instruments.Identity
	abilities Abilities
	jobs      int // under way
}

// Abilities is what the connected instruments say that they can do.
type Abilities struct {
	// Sweeps says that the stages follow a move's trapezoid, and ChecksHome that they can be checked at their home switches.
	Sweeps, ChecksHome bool
	HomeOffsetMM       float64 // from those switches to position 0
	KnowsHoming        bool    // a good homing has been timed, so a check needs only one more
	// The lock-in's choices, increasing. They are empty if it is not adjustable.
	RangesV, TimeConstantsMS []float64
	// Buffer is zero if the lock-in has none. Its rates are those that the link can carry.
	Buffer instruments.Buffer
	// ReadTime is how long the lock-in took to answer for one reading.
	ReadTime time.Duration
}

func newBench(config Config, options Options) *Bench {
	config.LockIn.LockInSettings, _ = config.LockIn.choose(config.LockIn.LockInSettings) // Validate has reported any error
	s := &shared{Clock: options.Clock, config: config, options: options}
	stages := newMover(s)
	source := &Tuner{bench: s, stages: stages, byHand: handSetting{usual: config.Source.FrequencyGHz}}
	return &Bench{shared: s, parts: Session{Stages: stages, LockIn: &Meter{bench: s}, Source: source}}
}

// Open connects and uploads the settings. Nothing moves, and the source is left as it is.
func Open(ctx context.Context, config Config, options Options) (*Bench, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	b := newBench(config, options)
	if err := b.run(ctx, func(context.Context, Session) error { return nil }); err != nil {
		return nil, err
	}
	b.parts.Stages.loadRecord()
	return b, nil
}

// Config is the config, with the lock-in and the source as last set.
func (b *Bench) Config() Config { return b.config }

// Identity names the instruments.
func (b *Bench) Identity() instruments.Identity { return b.identity }

// Abilities says what they can do.
func (b *Bench) Abilities() Abilities {
	can := b.abilities
	can.KnowsHoming = b.parts.Stages.knowsHoming()
	return can
}

// Homing names the last homing that was begun. Homing erases the evidence of a stall, so scans watch for a new name.
func (b *Bench) Homing() string { return b.parts.Stages.record.Homing }

// Place is where the stages stand by their own report, in stage coordinates. It means nothing unless they are homed.
// If a move was cut short, it waits for them to come to rest and asks them.
func (b *Bench) Place() (at instruments.Point, homed bool) {
	const patience = 10 * time.Second
	stages := b.parts.Stages
	if stages.underWay() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if b.run(ctx, func(ctx context.Context, on Session) error { return on.Stages.WaitAll(ctx) }) != nil {
			return stages.position(), false
		}
	}
	return stages.position(), stages.trusted()
}

// Limits is the stages' config as it holds for x and y, with the probe where it now is along the beam.
func (b *Bench) Limits() Stages { return b.parts.Stages.Limits() }

// Revert goes back to settings that the lock-in has had. It cannot fail, as it leaves them to the next job.
func (b *Bench) Revert(settings instruments.LockInSettings) {
	b.config.LockIn.LockInSettings = settings
}

var errClosed = errors.New("the bench has been closed; open it again")

// connect only brings the lock-in's settings up to date while the bench is connected.
func (b *Bench) connect(ctx context.Context) error {
	switch {
	case b.closed:
		return errClosed
	case b.links != nil:
		return b.parts.LockIn.catchUp(ctx)
	}
	b.links = newLinks(b.options)
	for _, part := range []func(context.Context, *Links) error{b.parts.Stages.connect, b.parts.LockIn.connect, b.parts.Source.connect} {
		if err := part(ctx, b.links); err != nil {
			return err
		}
	}
	return nil
}

// disconnect halts the stages and drops every link, as an exchange that was cut short leaves one in an unknown state.
func (b *Bench) disconnect() {
	if b.links != nil {
		b.parts.Stages.halt()
		b.links.close()
		b.links = nil
	}
}

// Close halts the stages, puts the synthesizers back as they were found, and frees the ports for good.
func (b *Bench) Close() error {
	b.disconnect()
	b.closed = true
	return cmp.Or(b.parts.Source.restore(), b.parts.Stages.leave())
}

// recognize records an instrument's identity or, on a reconnect, insists on it.
func recognize(known *string, found string) error {
	if *known != "" && *known != found {
		return fmt.Errorf("found %s where %s was; put the cables back, or set usb_serial in the bench config", found, *known)
	}
	*known = found
	return nil
}

// about says in an error which instrument failed.
func about(what string, e transport.Endpoint, err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case e.Name() == "":
		return fmt.Errorf("%s: %w", what, err)
	}
	return fmt.Errorf("%s on %s: %w", what, e.Name(), err)
}
