package scan

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

// Open-beam readings before and after a scan set its power scale. One that was taken through the stack would cancel what
// the scan is to measure, so each is checked for signs of that.
const (
	openBeamSamples = 400
	// A beam that is weaker or noisier has dropped out, and one whose samples differ by more from half to half has changed.
	weakestBeamDB, noisiestDB, halvesDB = 10, 1.5, 0.3
	// speckleDB is the rms contrast, within a mm of the axis, that a bare beam does not have.
	speckleDB = 1
	// How far the open beam may be from the calibration's: before it is asked for again, and before it is refused.
	oddDB, wrongDB = 4.5, 7
	// steadyDB is how far the readings of one scan may be apart. A source that changes by more also changes the landmark.
	steadyDB = 1.5
)

// beamLook is what the detector sees once the operator has been asked for the open beam.
type beamLook struct {
	bench.Average
	weak, speckled bool
	sameLandmark   bool // as with the assembly in
}

// readOpenBeam measures the source with nothing in the beam, if that is what sets this scan's power scale.
func (r *run) readOpenBeam(ctx context.Context) error {
	level, taken, err := r.takeOpenBeam(ctx)
	if err != nil || !taken {
		return err
	}
	return r.keepOpenBeam(level)
}

func (r *run) keepOpenBeam(level bench.Average) error {
	return r.event(Event{Kind: EventReference, Volts: []float64{level.Volts}, MonitorV: level.MonitorV})
}

// closeOpenBeam takes the last reading. If that disagrees with an earlier one, it is not known which of them held for the scan.
// It then becomes the first, and the caller has the assembly mounted again, so that the landmark can tell.
func (r *run) closeOpenBeam(ctx context.Context) (steady bool, err error) {
	level, taken, err := r.takeOpenBeam(ctx)
	if err != nil || !taken {
		return true, err
	}
	steady = !slices.ContainsFunc(r.references, func(e Event) bool {
		return math.Abs(r.aboveDB(level, bench.Average{Volts: e.Volts[0], MonitorV: e.MonitorV})) > steadyDB
	})
	if steady {
		return true, r.keepOpenBeam(level)
	}
	if r.restarts++; r.restarts > maxRestarts {
		return false, errors.New("the open beam reads differently each time; let the source settle")
	}
	return false, r.event(Event{Kind: EventRescale, Text: "the open beam does not read as it did before the scan"})
}

// aboveDB is how much stronger one reading is than another, apart from any drift that the monitor shows.
func (r *run) aboveDB(a, b bench.Average) float64 { return a.AboveDB(b, r.beamResponse()) }

// beamResponse leaves out a floor that was found at the park position, so that the readings before and after a scan are judged alike.
func (r *run) beamResponse() instruments.Response {
	response := r.response
	if !r.calibrated() {
		response.FloorV = 0
	}
	return response
}

// takeOpenBeam asks again while the beam does not look open. A mere suspicion gives way to the operator's second answer.
func (r *run) takeOpenBeam(ctx context.Context) (level bench.Average, taken bool, err error) {
	if !r.OpenBeam {
		return level, false, nil
	}
	open := instruments.Mount{Object: instruments.OpenBeam}
	prompt := r.bench.MountPrompt(open)
	err = r.mount(ctx, open, 0) // where the calibration read it
	for request := 1; err == nil; request++ {
		var look beamLook
		err = r.bench.Do(ctx, r.job(func(ctx context.Context) (err error) {
			look, err = r.lookAtBeam(ctx)
			return err
		}))
		if err != nil {
			break
		}
		switch why, certain := r.doubtOpenBeam(look); {
		case why == "" || !certain && request > 1:
			return look.Average, true, nil
		case request == instruments.MaxRequests:
			return level, false, r.withoutOpenBeam(prompt.Unheeded(why))
		default:
			if err = r.bench.Ask(ctx, prompt.Again(why)); err == nil {
				err = r.event(Event{Kind: EventPrompt, Text: prompt.Again(why).Text})
			}
		}
	}
	return level, false, err
}

// withoutOpenBeam stops a calibrated scan. One without a calibration makes no claim about its scale, so it goes on.
func (r *run) withoutOpenBeam(why error) error {
	if r.calibrated() {
		return fmt.Errorf("%w; check the beam and the attenuator or, if the source has changed, calibrate and scan anew", why)
	}
	r.OpenBeam = false
	if err := r.event(Event{Kind: EventRescale, Text: why.Error()}); err != nil {
		return err
	}
	return r.event(Event{Kind: EventWarning, Text: fmt.Sprintf("the scan has no drift reference: %v", why)})
}

func (r *run) calibrated() bool { return r.options.Response != instruments.Response{} }

func (r *run) lookAtBeam(ctx context.Context) (look beamLook, err error) {
	config := r.bench.Config()
	if err := r.on.LockIn.Set(ctx, r.LockIn); err != nil {
		return look, err
	}
	if r.landmark != nil && r.Object != instruments.OpenBeam && r.extraDB == 0 {
		now, noiseDB, err := r.measureRing(ctx, r.Frame, r.landmark.Place)
		if err != nil {
			return look, err
		}
		look.sameLandmark = r.peakDB(now) > darkImageDB && r.sameLandmark(*r.landmark, now, noiseDB)
	}
	axis := instruments.Point{}
	if ringFits(r.bench.Limits(), config.Origin.Forward, axis) == nil {
		ring, _, err := r.measureRing(ctx, config.Origin.Forward, axis)
		if err != nil {
			return look, err
		}
		look.speckled = stat.PopStdDev(r.levelsDB(ring.Volts), nil) > speckleDB
	}
	if err := r.on.Stages.MoveTo(ctx, config.Origin.Forward.ToStage(axis)); err != nil {
		return look, err
	}
	look.Average, look.weak, err = r.averageBeam(ctx)
	if err == nil && look.weak && r.calibrated() { // it has been strong, so it may come back
		err = instruments.Fault(instruments.ErrSignal, "the open beam is weak or unsteady; check the source and the local oscillator")
	}
	return look, err
}

// averageBeam compares the two halves of its samples, as a mean across a change of the source holds for neither side of it.
func (r *run) averageBeam(ctx context.Context) (level bench.Average, weak bool, err error) {
	var halves [2]bench.Average
	response := r.beamResponse()
	for i := range halves {
		if halves[i], err = r.on.LockIn.Average(ctx, openBeamSamples/2); err != nil {
			return level, false, err
		}
		weak = weak || response.LevelDB(halves[i].Volts) < weakestBeamDB || response.ScatterDB(halves[i].Volts, halves[i].NoiseV) > noisiestDB
	}
	level = bench.Average{Volts: (halves[0].Volts + halves[1].Volts) / 2, MonitorV: halves[1].MonitorV}
	return level, weak || math.Abs(response.LevelDB(halves[0].Volts)-response.LevelDB(halves[1].Volts)) > halvesDB, nil
}

// doubtOpenBeam says why a beam does not look open, and whether that is beyond doubt.
func (r *run) doubtOpenBeam(look beamLook) (why string, certain bool) {
	offDB := math.NaN()
	if r.options.OpenBeam != (bench.Average{}) {
		offDB = r.aboveDB(look.Average, r.options.OpenBeam)
	}
	switch {
	case look.weak:
		return "the reading is weak or unsteady for this receiver.response", true
	case r.response.Saturated(look.Volts):
		return "the reading saturates the detector", true
	case look.sameLandmark && !(math.Abs(offDB) < strengthDB):
		return "the readings are as with the assembly in", true
	case math.Abs(offDB) > oddDB:
		return fmt.Sprintf("the reading is %+.0f dB from the calibration's open beam", offDB), math.Abs(offDB) > wrongDB
	case look.speckled:
		return "the beam is speckled, as behind a stack", false
	}
	return "", false
}
