package calibrate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sort"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// Raster is one patch of a scan on its regular grid, in design coordinates.
type Raster struct {
	XMM, YMM []float64           // increasing
	Power    *mat.Dense          // [y, x], NaN where missing or saturated; nil if a logarithmic detector has no calibration
	Volts    *mat.Dense          // [y, x], NaN where missing; nil for a scan imported as power
	PhaseDeg *mat.Dense          // [y, x], NaN where missing; nil unless a step scan read it
	Flags    []instruments.Flags // row by row
}

// Measurement is a scan as linear power at its grid points, each as a probe standing there would read it.
type Measurement struct {
	Raster           // the first patch, which for an image is the only one
	Patches []Raster // all of them
	Header  scan.Header
	Status  scan.Status // says whether the scan is complete

	// Calibration is nil if none was applied. Power is then a fraction of the open beam only if Drift is "open-beam".
	Calibration *Calibration
	// Drift is what holds this scan on one power scale with others: "monitor", "open-beam" or "none".
	// Except with "open-beam", scans share a scale only if they share a calibration.
	Drift string
	// FloorPower is the low end of the calibrated span; a point below it is known only to be below it. 0 if unknown.
	FloorPower float64
	// RelativeNoise is the standard deviation of one point as a fraction of its power plus FloorPower. 0 if unknown.
	// It leaves out the timing jitter of fly scans.
	RelativeNoise float64
	Lag           Lag // what was removed from a fly scan
}

// ErrGiveCalibration is in the error for a scan that has no power, but could be given a later calibration.
var ErrGiveCalibration = errors.New("give that calibration's file")

// RequirePower fails, with the remedy, unless the scan is complete and has linear power at every point.
func (m *Measurement) RequirePower(dir string) error {
	if !m.Status.Complete {
		return fmt.Errorf("%s is partial, with %d of %d points; finish it with: thzlab resume %[1]s", dir, m.Status.Points, m.Status.Total)
	}
	if m.Power == nil {
		return fmt.Errorf("%s holds volts without a calibration; run thzlab calibrate, and scan again or %w", dir, ErrGiveCalibration)
	}
	if n := m.Saturated(); n > 0 && m.Header.Import != nil {
		return fmt.Errorf("%s has %d points above the calibration's span; if its readings are millivolts, import them again as such", dir, n)
	} else if n > 0 {
		return fmt.Errorf("%s has %d points that saturated the detector; scan it again, with more attenuation", dir, n)
	}
	return nil
}

// Saturated counts the points that are above the calibrated span, and so have no power.
func (m *Measurement) Saturated() (points int) {
	for _, patch := range m.Patches {
		for _, flags := range patch.Flags {
			if flags&instruments.AboveSpan != 0 {
				points++
			}
		}
	}
	return points
}

// AtFloor reports whether so much of the power is below the calibrated span that its sum is only an upper bound.
func (m *Measurement) AtFloor() bool {
	var total, doubtful float64
	for _, patch := range m.Patches {
		for i, flags := range patch.Flags {
			if flags&instruments.BelowSpan != 0 {
				doubtful += m.FloorPower
			} else if patch.Power != nil && !math.IsNaN(patch.Power.RawMatrix().Data[i]) {
				total += patch.Power.RawMatrix().Data[i]
			}
		}
	}
	return doubtful > 0.1*total
}

// Measure reads a scan folder, finished or not. It applies cal or, if that is nil, the folder's own calibration.
// With neither, a logarithmic detector gives volts and no power, and a proportional one power up to a scale factor.
func Measure(folder *scan.Folder, cal *Calibration) (*Measurement, error) {
	cal, err := calibrationFor(folder, cal)
	if err != nil {
		return nil, err
	}
	m := &Measurement{Header: folder.Header, Calibration: cal, Drift: "none"}
	if folder.Header.Import != nil {
		err = m.readImport(folder)
	} else {
		err = m.readJournal(folder)
	}
	if err != nil {
		return nil, err
	}
	m.Raster = m.Patches[0]
	return m, nil
}

// PowerFunc converts single readings of a scan as they arrive, by its calibration and monitor. It is nil if the scan has no power,
// and gives NaN for a saturated reading. Measure is more exact: it also removes lag, and drift between open-beam readings.
func PowerFunc(folder *scan.Folder) (func(scan.Reading) float64, error) {
	cal, err := calibrationFor(folder, nil)
	if cal = cmp.Or(cal, unscaled(folder.Header)); cal == nil || err != nil {
		return nil, err
	}
	return func(r scan.Reading) float64 {
		power, _ := cal.Power(r.Volts, folder.Header.AttenuationDB+r.ExtraDB)
		return power * cal.monitorGain(r.MonitorV)
	}, nil
}

func calibrationFor(folder *scan.Folder, cal *Calibration) (*Calibration, error) {
	h := folder.Header
	switch {
	case h.Import != nil && !h.Import.Volts:
		return nil, nil
	case cal == nil:
		return Of(folder)
	case h.Import == nil:
		if err := cal.Check(Conditions{h.Instruments, h.LockIn, h.FrequencyGHz, h.Response}, h.OpenBeam); err != nil {
			return nil, fmt.Errorf("%s: %w; use one made under the scan's conditions", folder.Dir, err)
		}
	}
	return cal, nil
}

func (m *Measurement) readImport(folder *scan.Folder) error {
	table, err := folder.Imported()
	if err != nil {
		return err
	}
	raster := Raster{XMM: table.XMM, YMM: table.YMM, Power: table.Values, Flags: make([]instruments.Flags, len(table.XMM)*len(table.YMM))}
	if m.Header.Import.Volts {
		raster.Power, raster.Volts = nil, table.Values
	}
	if m.Calibration != nil {
		convert := m.Calibration.converter(m.Header.AttenuationDB)
		m.FloorPower, raster.Power = convert.floor, missing(len(table.YMM), len(table.XMM))
		for y := range table.YMM {
			raster.convertRow(y, convert, 1)
		}
	}
	m.Patches = []Raster{raster}
	m.Status, err = folder.Status()
	return err
}

// row is what counts of one segment's records.
type row struct {
	scan.Segment
	sweep, back       *scan.Sweep
	readings, extraDB float64
	benchS, monitorV  float64 // sums over the readings
}

func (m *Measurement) readJournal(folder *scan.Folder) error {
	for _, grid := range m.Header.Plan.Patches {
		raster := Raster{Volts: missing(grid.Rows, grid.Columns), Flags: make([]instruments.Flags, grid.Rows*grid.Columns)}
		raster.XMM, raster.YMM = grid.Axes()
		m.Patches = append(m.Patches, raster)
	}
	follower := folder.Follow()
	rows := make([]row, len(follower.Segments))
	for i := range rows {
		rows[i].Segment = follower.Segments[i]
	}
	err := follower.Each(func(r scan.Record) error {
		for _, segment := range r.Voided() {
			m.clear(&rows[segment])
		}
		if r.Event == nil {
			m.add(&rows[r.Segment], r)
		}
		return nil
	})
	if err != nil {
		return err
	}
	m.Status = follower.Status()
	if m.Header.Plan.Mode == scan.Fly {
		m.Lag = measureLag(rows, m.Header.Fly.BlurMM)
		m.resampleSweeps(rows)
	}
	if cal := cmp.Or(m.Calibration, unscaled(m.Header)); cal != nil {
		m.convert(cal, rows, follower.References())
	}
	return nil
}

func (m *Measurement) add(to *row, r scan.Record) {
	if r.Readings == nil {
		to.back = r.Sweep
		return
	}
	raster, good := &m.Patches[to.Patch], r.Good()
	if to.sweep = r.Sweep; len(good) < len(r.Readings) { // the row is to be swept again
		to.sweep = nil
	}
	for _, reading := range r.Readings {
		raster.Flags[to.Row*len(raster.XMM)+reading.Column] = reading.Flags
	}
	for _, reading := range good {
		raster.Volts.Set(to.Row, reading.Column, reading.Volts)
		if reading.PhaseDeg != nil {
			if raster.PhaseDeg == nil {
				raster.PhaseDeg = missing(raster.Volts.Dims())
			}
			raster.PhaseDeg.Set(to.Row, reading.Column, *reading.PhaseDeg)
		}
		to.readings, to.extraDB = to.readings+1, reading.ExtraDB
		to.benchS += reading.BenchS
		to.monitorV += reading.MonitorV
	}
}

func (m *Measurement) clear(r *row) {
	*r = row{Segment: r.Segment}
	raster := m.Patches[r.Patch]
	for column := range r.Grid.Columns {
		raster.Volts.Set(r.Row, column, math.NaN())
		if raster.PhaseDeg != nil {
			raster.PhaseDeg.Set(r.Row, column, math.NaN())
		}
	}
}

// resampleSweeps replaces the volts of each swept row by those at its grid points once lag is removed.
func (m *Measurement) resampleSweeps(rows []row) {
	for _, r := range rows {
		if r.sweep != nil {
			raster := m.Patches[r.Patch]
			for column, x := range raster.XMM {
				raster.Volts.Set(r.Row, column, r.sweep.VoltsAt(m.Lag.passing(r.sweep.Move, x)))
			}
		}
	}
}

func (m *Measurement) convert(cal *Calibration, rows []row, references []scan.Event) {
	settings := m.Header.LockIn
	working := cal.converter(m.Header.AttenuationDB)
	gain := func(r row) float64 { return cal.monitorGain(r.monitorV / r.readings) }
	if settings.MonitorInput != 0 {
		m.Drift = "monitor"
	}
	if len(references) > 0 {
		m.Drift = "open-beam"
		gain = func(r row) float64 { return 1 / openBeamAt(r.benchS/r.readings, references, working) }
	}
	for i := range m.Patches {
		m.Patches[i].Power = missing(m.Patches[i].Volts.Dims())
	}
	var noiseGain, swept float64
	for _, r := range rows {
		if r.readings == 0 {
			continue
		}
		convert := cal.converter(m.Header.AttenuationDB + r.extraDB)
		m.FloorPower = max(m.FloorPower, convert.floor*gain(r))
		raster := m.Patches[r.Patch]
		raster.convertRow(r.Row, convert, gain(r))
		if r.sweep != nil {
			noiseGain += m.Lag.powerAlong(raster.Power.RawRowView(r.Row), raster.XMM, r.sweep, m.Header.Fly.BlurMM, convert, gain(r))
			swept++
		}
	}
	m.RelativeNoise = cal.RelativeNoise(settings)
	if swept > 0 {
		settings.TimeConstantMS = m.Header.Fly.TimeConstantMS
		// Samples closer than the filter's memory are not independent.
		shared := max(1, m.Header.Fly.RateHz/(2*settings.NoiseBandwidthHz()))
		m.RelativeNoise = cal.RelativeNoise(settings) * math.Sqrt(min(1, shared*noiseGain/swept))
	}
}

// openBeamAt interpolates the open beam's power in time, and holds it outside the readings.
func openBeamAt(benchS float64, references []scan.Event, convert converter) float64 {
	next := sort.Search(len(references), func(i int) bool { return references[i].BenchS > benchS })
	before, after := references[max(next-1, 0)], references[min(next, len(references)-1)]
	first, second := convert.unflagged(before.Volts[0]), convert.unflagged(after.Volts[0])
	if after.BenchS <= before.BenchS {
		return first
	}
	return first + (second-first)*(benchS-before.BenchS)/(after.BenchS-before.BenchS)
}

func (r Raster) convertRow(y int, convert converter, gain float64) {
	for x, volts := range r.Volts.RawRowView(y) {
		power, flags := convert.power(volts)
		r.Power.Set(y, x, power*gain)
		r.Flags[y*len(r.XMM)+x] |= flags
	}
}

func missing(rows, columns int) *mat.Dense {
	values := make([]float64, rows*columns)
	for i := range values {
		values[i] = math.NaN()
	}
	return mat.NewDense(rows, columns, values)
}
