package scan

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

// The stages have no encoder, so away from home lost steps show only in the light. A landmark is a small ring of readings
// that is measured again from time to time: speckle makes its pattern change if the probe has moved.
const (
	landmarkPoints   = 6
	landmarkSamples  = 3
	landmarkRadiusMM = 1
	maxRestarts      = 2
)

// Levels in dB above the floor, and differences in dB.
const (
	darkDB      = 1.5 // no signal
	darkImageDB = 3   // the most that noise gives among a whole image's readings
	brightDB    = 10  // plenty; also how much brighter a new landmark must be, and the depth to which patterns are compared
	patternDB   = 0.4 // rms change that counts as movement, unless the noise is higher
	focusDB     = 2   // by which a peak stands above the ring round it
	strengthDB  = 1   // change of the whole pattern that drift does not explain; half as much with a monitor
)

var (
	errGoneDark = instruments.Fault(instruments.ErrSignal, "a bright feature has gone dark; check the source, that the beam is not blocked, and what is mounted")
	errMoved    = instruments.Fault(instruments.ErrPosition, "a bright feature has moved, so a stage may have stalled")
)

func landmarkPattern(centre instruments.Point) (pattern [landmarkPoints]instruments.Point) {
	for i := range pattern {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / landmarkPoints)
		pattern[i] = instruments.Point{XMM: centre.XMM + landmarkRadiusMM*cos, YMM: centre.YMM + landmarkRadiusMM*sin}
	}
	return pattern
}

func (h Header) firstLandmark() instruments.Point {
	g := h.Plan.Patches[0]
	return g.At(g.Rows/2, g.Columns/2)
}

// ringFits fails unless the stages can go round a ring.
func ringFits(stages bench.Stages, frame instruments.Frame, centre instruments.Point) error {
	pattern := landmarkPattern(centre)
	for i := range pattern {
		pattern[i] = frame.ToStage(pattern[i])
	}
	return stages.Check(bench.Around(pattern[0], pattern[:]...))
}

// checkLandmark fails unless the stages can measure a landmark and get between it and the rest of the scan.
func (h Header) checkLandmark(stages bench.Stages, centre instruments.Point) error {
	if err := ringFits(stages, h.Frame, centre); err != nil {
		return err
	}
	places := []instruments.Point{stages.Park}
	for _, g := range h.Plan.Patches {
		places = append(places, h.corners(g)...)
	}
	for _, place := range places {
		if _, err := stages.Route(place, h.Frame.ToStage(landmarkPattern(centre)[0])); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) checkDue() bool {
	if r.mustCheck {
		return true
	}
	if r.status.Points == r.status.Total {
		return false // finish checks
	}
	if r.bench.Clock.Now().Sub(r.checkedAt).Seconds() > r.bench.Config().Scan.CheckEveryS {
		return true
	}
	if r.byRowmark() {
		return len(r.measured(false)) == 1 && !r.rowmarkServes()
	}
	if r.peakDB(*r.landmark) > brightDB {
		return false
	}
	_, found := r.betterLandmark()
	return found
}

// betterLandmark offers the brightest point so far if that far outshines the landmark.
func (r *run) betterLandmark() (instruments.Point, bool) {
	brightest := r.brightest()
	if brightest < 0 {
		return instruments.Point{}, false
	}
	row := r.rows[brightest]
	return row.peakAt, r.levelDB(row.peakV) > r.peakDB(*r.landmark)+brightDB && row.peakAt != r.landmark.Place &&
		r.checkLandmark(r.bench.Limits(), row.peakAt) == nil
}

// check vouches for the rows so far, or fails.
func (r *run) check(ctx context.Context) error {
	needsRing, err := true, error(nil)
	if r.byRowmark() {
		needsRing, err = r.checkByRowmark(ctx)
	}
	if r.mustCheck = true; err == nil && needsRing {
		err = r.checkRing(ctx)
	}
	if err == nil {
		r.mustCheck, r.adrift, r.mismatch, r.checkedAt = false, false, nil, r.bench.Clock.Now()
	}
	return err
}

func (r *run) checkRing(ctx context.Context) error {
	if err := r.setFilter(ctx, r.LockIn.TimeConstantMS); err != nil {
		return err
	}
	var err error
	if r.landmark == nil || r.adrift {
		err = r.placeLandmark(ctx, r.firstLandmark())
	} else {
		err = r.revisitLandmark(ctx)
	}
	if err != nil {
		return err
	}
	if place, found := r.betterLandmark(); found && r.status.Points < r.status.Total {
		if err := r.placeLandmark(ctx, place); err != nil {
			return err
		}
	}
	brightest := sighting{r.peakDB(*r.landmark), landmarkPattern(r.landmark.Place)[floats.MaxIdx(r.landmark.Volts)]}
	r.dropout.recent, r.dropout.segment = [2]sighting{brightest}, min(r.unfinished(0), len(r.rows)-1)
	return nil
}

func (r *run) placeLandmark(ctx context.Context, centre instruments.Point) error {
	now, _, err := r.measureLandmark(ctx, centre)
	if err != nil {
		return err
	}
	return r.event(now)
}

func (r *run) revisitLandmark(ctx context.Context) error {
	var now Event
	var noiseDB float64
	for range 2 { // noise alone does not fail twice
		var err error
		if now, noiseDB, err = r.measureLandmark(ctx, r.landmark.Place); err != nil {
			return err
		}
		if r.peakDB(now) < darkDB && r.peakDB(*r.landmark) > brightDB {
			return errGoneDark
		}
		if r.sameLandmark(*r.landmark, now, noiseDB) {
			now.Kind = EventCheck
			return r.event(now)
		}
	}
	// A stall does not come out the same after homing. If the new pattern does, it was the landmark that was
	// out of place, or the assembly that has moved.
	if r.mismatch == nil || !r.sameLandmark(*r.mismatch, now, noiseDB) {
		r.mismatch = &now
		return errMoved
	}
	if r.restarts++; r.restarts > maxRestarts {
		return errors.New("the image keeps changing during the scan; fix the assembly and the probe, and let the source settle")
	}
	if err := r.doubt(r.measured(false), "the image has changed since the scan began"); err != nil {
		return err
	}
	return r.event(now)
}

// measureLandmark also returns the standard deviation of each of its readings, in dB.
func (r *run) measureLandmark(ctx context.Context, centre instruments.Point) (Event, float64, error) {
	ring, noiseDB, err := r.measureRing(ctx, r.Frame, centre)
	if err == nil && r.response.Compressed(slices.Max(ring.Volts)) {
		err = saturatedAt(centre)
	}
	return ring, noiseDB, err
}

func (r *run) measureRing(ctx context.Context, frame instruments.Frame, centre instruments.Point) (Event, float64, error) {
	e, variance := Event{Kind: EventLandmark, Place: centre, Homing: r.bench.Homing()}, 0.0
	for _, p := range landmarkPattern(centre) {
		if err := r.on.Stages.MoveTo(ctx, frame.ToStage(p)); err != nil {
			return e, 0, err
		}
		level, err := r.on.LockIn.Average(ctx, landmarkSamples)
		if err != nil {
			return e, 0, err
		}
		e.Volts, e.MonitorV = append(e.Volts, level.Volts), level.MonitorV
		scatterDB := r.response.ScatterDB(level.Volts, level.NoiseV)
		variance += scatterDB * scatterDB / landmarkSamples / landmarkPoints
	}
	// A source that dropped out during the ring must not widen the tolerance.
	return e, min(math.Sqrt(variance), patternDB), nil
}

// peakDB is the level of a ring's brightest reading.
func (r *run) peakDB(ring Event) float64 { return r.levelDB(slices.Max(ring.Volts)) }

// change compares two rings: by how many dB the second is stronger as a whole, and the rms change of its pattern apart from that.
func (r *run) change(was, now Event) (strength, pattern float64) {
	// The depth of a null is no measure of position.
	level := func(ring Event, i int) float64 { return max(r.levelDB(ring.Volts[i]), r.peakDB(ring)-brightDB) }
	var changes []float64
	for i := range now.Volts {
		changes = append(changes, level(now, i)-level(was, i))
	}
	return stat.PopMeanStdDev(changes, nil)
}

func (r *run) sameLandmark(was, now Event, noiseDB float64) bool {
	return r.alike(was, now, patternDB, noiseDB)
}

// alike allows for a change of the pattern by limitDB, for drift, and for noise.
func (r *run) alike(was, now Event, limitDB, noiseDB float64) bool {
	strength, pattern := r.change(was, now)
	allowedDB := float64(strengthDB)
	if now.MonitorV > 0 && was.MonitorV > 0 && r.peakDB(was) > brightDB {
		strength -= 10 * math.Log10(now.MonitorV/was.MonitorV)
		allowedDB /= 2
	}
	return pattern < max(limitDB, 3*noiseDB) && math.Abs(strength) < max(allowedDB, 3*noiseDB)
}

// blind reports whether the landmark would look the same if the probe had moved. An even ring round a peak, such as a focus, would not.
func (r *run) blind() bool {
	if r.landmark == nil || stat.PopStdDev(r.levelsDB(r.landmark.Volts), nil) > patternDB {
		return false
	}
	brightest := r.brightest()
	if brightest < 0 {
		return true
	}
	peak, centre := r.rows[brightest], r.landmark.Place
	inside := math.Hypot(peak.peakAt.XMM-centre.XMM, peak.peakAt.YMM-centre.YMM) < landmarkRadiusMM
	return !inside || r.levelDB(peak.peakV) < r.peakDB(*r.landmark)+focusDB
}

func (r *run) warnIfBlind() error {
	if !r.blind() || r.Object == instruments.OpenBeam || r.Object == instruments.AlignmentTarget { // those have no speckle, and no assembly
		return nil
	}
	return r.event(Event{Kind: EventWarning, Text: "the image is too even to show whether the assembly moved during the scan"})
}
