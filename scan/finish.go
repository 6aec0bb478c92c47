package scan

import (
	"context"
	"errors"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

// finish makes the checks that end a scan, and measures again whatever they give up.
func (r *run) finish(ctx context.Context) error {
	if row := r.lastBright(); r.Plan.Mode == Fly && !r.byRowmark() && !r.rows[row].returned {
		if err := r.flyBack(ctx, row); err != nil {
			return err
		}
	}
	if err := r.refuseDarkness(); err != nil {
		return err
	}
	if err := r.check(ctx); err != nil {
		return err
	}
	if r.status.Points == r.status.Total && !r.bench.Abilities().ChecksHome {
		if err := r.checkAfterHoming(ctx); err != nil {
			return err
		}
	}
	if r.status.Points < r.status.Total {
		return r.measure(ctx)
	}
	if err := r.turnKnob(ctx, 0); err != nil {
		return err
	}
	if r.bench.Abilities().ChecksHome {
		if err := r.checkHome(ctx); err != nil {
			return err
		}
	}
	return r.warnIfBlind()
}

// lastBright is the segment nearest to the scan's end that has enough light to measure lag by.
func (r *run) lastBright() int {
	peakDB, last := r.levelDB(r.rows[r.brightest()].peakV), len(r.rows)-1
	for r.levelDB(r.rows[last].peakV) < min(peakDB, max(peakDB-brightDB, 2*brightDB)) {
		last--
	}
	return last
}

// checkAfterHoming stands in for the home check where homing cannot be timed: steps that were lost before the landmark was placed
// show in it once homing has undone them. Such stages may well have encoders, so it is not worth a prompt.
func (r *run) checkAfterHoming(ctx context.Context) error {
	stages := r.bench.Config().Stages
	if !stages.PathClear || r.blind() {
		return nil
	}
	if err := r.on.Stages.MoveTo(ctx, stages.Park); err != nil {
		return err
	}
	if err := r.on.Stages.Home(ctx, true); err != nil {
		return err
	}
	return r.check(ctx)
}

// checkHome finds what a landmark cannot: steps lost before it was placed, or too few to change it. When they were lost is not known.
func (r *run) checkHome(ctx context.Context) error {
	waited, fault := r.on.Stages.CheckHome(ctx)
	if fault == nil {
		return r.event(Event{Kind: EventHomeCheck, WaitedS: waited.Seconds()})
	}
	if !errors.Is(fault, instruments.ErrPosition) {
		return fault
	}
	r.adrift = true
	if err := r.doubt(r.measured(false), "the check at the home switches failed, so any row may be out of place"); err != nil {
		return err
	}
	if r.restarts++; r.restarts > maxRestarts {
		return bench.Final(fault, ", time after time; clear the stages' path and lower their speed, or raise stages.home_tolerance_mm")
	}
	return fault
}
