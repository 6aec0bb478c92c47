package foreign

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// The most planes that a file may hold, and that are read at once.
const mostPlanes, mostPlanesAtOnce = 4096, 256

// planes are the scans in a file, which are read only when they are asked for.
type planes struct {
	count int
	along *column // has a value for each, such as its z; nil if the file has none
	// read gives a copy of the file's raster the values of one plane, counted from 0.
	read func(r *raster, index int) error
}

// scans reads the plane that the options choose, or else all.
func (r *raster) scans(o Options) (scans []*Scan, err error) {
	chosen, err := r.planes.choose(o)
	if err != nil {
		return nil, err
	}
	points := 0
	for k, index := range chosen {
		plane := *r
		plane.notes = slices.Clone(r.notes)
		if err := plane.finish(index, o); err != nil {
			if len(chosen) > 1 {
				err = fmt.Errorf("plane %d: %w", index+1, err)
			}
			return nil, err
		}
		if err := plane.locate(index, k, len(chosen), o); err != nil {
			return nil, err
		}
		if points += len(plane.XMM) * len(plane.YMM); points > scan.MaxPoints {
			return nil, fmt.Errorf("the planes have more than %d points, which is the limit; import them one by one, with Options.Plane=N", scan.MaxPoints)
		}
		scans = append(scans, plane.scan())
	}
	return scans, nil
}

func (p planes) choose(o Options) (indices []int, err error) {
	const shown = 5
	holds := fmt.Sprintf("the file holds %d planes", p.count)
	if p.along != nil {
		holds = fmt.Sprintf("%v holds %d planes, starting %v", p.along, p.count, p.along.values[:min(shown, p.count)])
	}
	oneOnly := fmt.Sprintf("choose one with Options.Plane=1 to %d", p.count)
	switch {
	case o.Plane > p.count:
		return nil, fmt.Errorf("%s; %s", holds, oneOnly)
	case o.Plane > 0 || p.count == 1:
		indices = []int{max(o.Plane, 1) - 1}
	case p.count > mostPlanesAtOnce:
		return nil, fmt.Errorf("%s, and the limit for one import is %d; %s", holds, mostPlanesAtOnce, oneOnly)
	case o.ZMM == nil && !p.areDistances() && p.gigahertz() == 0:
		return nil, fmt.Errorf("%s, and does not say where they lie; %s, or list the z of each with Options.ZMM", holds, oneOnly)
	default:
		for i := range p.count {
			indices = append(indices, i)
		}
	}
	if o.ZMM != nil && len(o.ZMM) != len(indices) {
		return nil, fmt.Errorf("there are %d planes to import and %d values in Options.ZMM; give one for each", len(indices), len(o.ZMM))
	}
	if !p.areDistances() {
		err = o.refuse("the file names no z for its planes", "OriginZMM", "MirrorZ")
	}
	return indices, err
}

func (p planes) areDistances() bool { return p.along != nil && p.along.isAxis("z") }

// gigahertz is the size of the unit in which the planes are told apart, or 0 if that is no frequency.
func (p planes) gigahertz() float64 {
	if p.along == nil || len(p.along.words) == 0 {
		return 0
	}
	unit := cmp.Or(p.along.unit, p.along.words[len(p.along.words)-1])
	return map[string]float64{"hz": 1e-9, "khz": 1e-6, "mhz": 1e-3, "ghz": 1, "thz": 1e3}[unit]
}

// locate gives a plane its distance or its frequency. It is the kth of some that are being read.
//
// One plane by itself counts as the design's output plane, whatever the stage's z read there, unless an option says where that
// plane is or thzlab wrote the file.
func (r *raster) locate(index, k, of int, o Options) error {
	p := r.planes
	switch {
	case of > 1 && p.gigahertz() > 0:
		r.FrequencyGHz = tidy(p.gigahertz() * p.along.values[index])
		if !(r.FrequencyGHz > 0 && r.FrequencyGHz <= MaxGHz) {
			return fmt.Errorf("%v gives %g GHz; it must be above 0 and at most %g", p.along, r.FrequencyGHz, float64(MaxGHz))
		}
	case o.ZMM != nil || !p.areDistances():
	case of == 1 && o.OriginZMM == nil && !o.MirrorZ && !r.exported:
		if z := p.along.values[index]; z != 0 {
			r.note("taken as the output plane, though %v is %g", p.along, z)
		}
	default:
		unit := cmp.Or(p.along.unit, o.Unit, r.unitX, r.unitY, "mm")
		if millimetres(unit) == 0 {
			return fmt.Errorf("z is in %q, which is no known length; list the distances in mm with Options.ZMM", unit)
		}
		r.ZMM = millimetres(unit)*p.along.values[index] - *cmp.Or(o.OriginZMM, new(0.0))
		if o.MirrorZ {
			r.ZMM = -r.ZMM
		}
		r.ZMM = tidy(r.ZMM)
		r.note("z from %v", p.along)
	}
	if o.ZMM != nil {
		r.ZMM = o.ZMM[k]
	}
	if err := instruments.CheckZ(r.ZMM); err != nil {
		return fmt.Errorf("%w; say where the design's output plane is with Options.OriginZMM", err)
	}
	return nil
}

// split sorts points into planes, which are numbered as they first appear, and returns the z of each.
func (p points) split(by *column) (all []points, places []float64, err error) {
	const fewestPoints = 4
	numbers := map[float64]int{}
	for i, z := range p.z {
		if math.IsNaN(z) {
			continue
		}
		number, known := numbers[z]
		if !known {
			if number = len(all); number >= min(mostPlanes, len(p.z)/fewestPoints) {
				return nil, nil, fmt.Errorf("%v varies too much to number planes; name it with Options.Value if it is the reading, or remove it", by)
			}
			numbers[z], all, places = number, append(all, points{}), append(places, z)
		}
		plane := &all[number]
		plane.x, plane.y, plane.values = append(plane.x, p.x[i]), append(plane.y, p.y[i]), append(plane.values, p.values[i])
	}
	if all == nil {
		return nil, nil, fmt.Errorf("%v holds no number; check Options.PlaneColumn", by)
	}
	return all, places, nil
}

// with is the same column, with other values.
func (c *column) with(values []float64) *column {
	other := *c
	other.values = values
	return &other
}
