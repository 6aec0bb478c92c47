package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// points are readings in any order.
type points struct {
	x, y, values []float64
	z            []float64 // tells the planes apart; nil if nothing does
}

func (p points) where(keep func(i int) bool) (kept points) {
	for i := range p.x {
		if !keep(i) {
			continue
		}
		kept.x, kept.y, kept.values = append(kept.x, p.x[i]), append(kept.y, p.y[i]), append(kept.values, p.values[i])
		if p.z != nil {
			kept.z = append(kept.z, p.z[i])
		}
	}
	return kept
}

// fromPoints reads a list of points.
func fromPoints(all columns, remarks []string, o Options) (*raster, error) {
	roles, err := assignRoles(all, o)
	if err != nil {
		return nil, err
	}
	r, err := roles.fromPoints(remarks, o)
	if err == nil {
		marks := all.where(func(c *column) bool { return c.name == "simulated" })
		r.exported, r.Simulated = len(marks) > 0, len(marks) > 0 && marks[0].values[0] == 1
	}
	return r, err
}

// raster starts a raster from the columns' names, and returns the readings.
func (roles roles) raster(remarks []string) (r *raster, values []float64) {
	r = &raster{remarks: remarks}
	if roles.x != nil {
		r.unitX, r.unitY = roles.x.unit, roles.y.unit
		r.note("x from %v; y from %v", roles.x, roles.y)
	}
	if roles.plane != nil && roles.plane.isAxis("z") { // whose unit may be that of x and y too
		r.remarks = append(r.remarks, roles.plane.name)
	}
	if roles.value == nil {
		r.reading, r.isField = roles.real.label, true
		r.note("readings from %v and %v", roles.real, roles.imag)
		return r, (&column{values: roles.real.values, imag: roles.imag.values}).magnitudes()
	}
	r.reading, r.isField = roles.value.label, roles.value.imag != nil
	r.note("readings from %v", roles.value)
	return r, roles.value.magnitudes()
}

func (roles roles) fromPoints(remarks []string, o Options) (*raster, error) {
	const reason = "the file is read as a list of points with coordinates"
	if o.Layout == layoutMatrix {
		return nil, o.refuse(reason, "Layout")
	}
	r, values := roles.raster(remarks)
	if err := cmp.Or(o.refuse(reason, "StepMM", "Order"), roles.checkUnnamedAxes(r, o)); err != nil {
		return nil, err
	}
	p := points{x: roles.x.values, y: roles.y.values, values: values}
	if roles.plane != nil && !roles.plane.constant() {
		p.z = roles.plane.values
	}
	if p = p.withoutFillerRows(); len(p.x) == 0 {
		return nil, errors.New("no point has an x or a y; check Options.X and Options.Y")
	}
	if rows := len(values) - len(p.x); rows > 0 {
		r.note("rows left out that are no points: %d", rows)
	}
	r.noteDropped(dropNonReadings(p.values, 0))
	if p.z == nil || o.PlaneColumn == "" && !p.inPlanes() {
		r.planes = p.passes(o)
		if z := roles.plane; z != nil && z.constant() {
			r.planes.along = z.with(slices.Repeat(z.values[:1], r.planes.count))
		}
		return r, nil
	}
	all, places, err := p.split(roles.plane)
	o.Plane = 0 // which grid would take for a pass
	r.planes = planes{len(all), roles.plane.with(places), func(r *raster, index int) (err error) {
		r.note("plane %d of %v", index+1, roles.plane)
		r.Table, err = all[index].grid(o)
		return err
	}}
	return r, err
}

// passes is for points that no column divides into planes. Options.Plane may pick one pass over them, which grid checks.
func (p points) passes(o Options) planes {
	return planes{count: max(o.Plane, 1), read: func(r *raster, _ int) (err error) {
		if o.Plane > 0 {
			r.note("plane %d", o.Plane)
		}
		r.Table, err = p.grid(o)
		return err
	}}
}

// checkUnnamedAxes refuses coordinates that were taken by their position, if the file speaks against that.
func (roles roles) checkUnnamedAxes(r *raster, o Options) error {
	if o.X+o.Y != "" || roles.x.isAxis("x") || roles.y.isAxis("y") {
		return nil
	}
	if roles.x.isIndex() || roles.y.isIndex() {
		return fmt.Errorf("%v and %v seem to count the points; if they are positions, choose them with Options.X and Options.Y", roles.x, roles.y)
	}
	if r.mentionsYFirst() {
		return errors.New("the columns have no names, and the file's text names y before x; choose them with Options.X and Options.Y")
	}
	return nil
}

// inPlanes reports whether z tells planes apart, and is not just noted at each point, as a marker's frequency is.
// Planes visit the same points again, and the largest has most of them.
func (p points) inPlanes() bool {
	at, err := p.place()
	if err != nil { // planes may have rasters of their own
		_, err = p.where(func(i int) bool { return p.z[i] == p.z[0] }).place()
		return err == nil
	}
	sizes, largest := map[float64]int{}, 0
	for _, z := range p.z {
		if !math.IsNaN(z) && len(sizes) <= mostPlanes {
			sizes[z]++
			largest = max(largest, sizes[z])
		}
	}
	return at.visited < len(p.x) && (2*largest > at.visited || len(sizes) > mostPlanes && len(p.x) > 2*at.visited)
}
