package foreign

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/thzlab/thzlab/internal/table"
)

// column is a numeric column of a list of points.
type column struct {
	label
	number int // from 1, counting columns of text too
	name   string
	values []float64
}

func (c *column) String() string {
	if c.name == "" {
		return fmt.Sprintf("column %d", c.number)
	}
	return fmt.Sprintf("column %d %.30q", c.number, c.name)
}

// counts reports whether the column only numbers the rows.
func (c *column) counts() bool {
	for i, value := range c.values {
		if value != c.values[0]+float64(i) {
			return false
		}
	}
	return c.values[0] == 0 || c.values[0] == 1
}

func (c *column) constant() bool {
	return !slices.ContainsFunc(c.values, func(v float64) bool { return v != c.values[0] })
}

// columns holds those that have no role yet.
type columns []*column

func columnsOf(t *table.Table) (all columns) {
	for i, values := range t.Columns {
		if values != nil {
			c := &column{number: i + 1, values: values}
			if t.Names != nil {
				c.name, c.label = t.Names[i], parseLabel(t.Names[i])
			}
			all = append(all, c)
		}
	}
	return all
}

func (cs columns) where(keep func(*column) bool) columns {
	return slices.DeleteFunc(slices.Clone(cs), func(c *column) bool { return !keep(c) })
}

// prefer narrows the choice, unless nothing would be left.
func (cs columns) prefer(keep func(*column) bool) columns {
	if kept := cs.where(keep); len(kept) > 0 {
		return kept
	}
	return cs
}

func (cs columns) String() string {
	const shown = 6
	var names []string
	for _, c := range cs[:min(shown, len(cs))] {
		names = append(names, c.String())
	}
	if len(cs) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(cs)-shown))
	}
	return strings.Join(names, ", ")
}

func (cs *columns) take(c *column) *column {
	*cs = cs.where(func(other *column) bool { return other != c })
	return c
}

// takeChosen finds the column that a flag names, or nil if the flag was not given.
func (cs *columns) takeChosen(flag, choice string) (*column, error) {
	if choice == "" {
		return nil, nil
	}
	for _, matches := range []func(*column) bool{
		func(c *column) bool { return strconv.Itoa(c.number) == choice },
		func(c *column) bool { return c.name == choice },
		func(c *column) bool { return strings.EqualFold(c.name, choice) },
		func(c *column) bool { return c.words != nil && slices.Equal(c.words, parseLabel(choice).words) },
	} {
		if found := cs.where(matches); len(found) == 1 {
			return cs.take(found[0]), nil
		} else if len(found) > 1 {
			return nil, fmt.Errorf("--%s %q fits %v; give the column's number", flag, choice, found)
		}
	}
	return nil, fmt.Errorf("--%s %q is not a free column of numbers; choose from %v", flag, choice, *cs)
}

// roles says which column holds what. Either value or both real and imag are set; plane is optional.
type roles struct {
	x, y, value, real, imag, plane *column
}

func assignRoles(free columns, o Options) (r roles, err error) {
	for _, flag := range []struct {
		name, choice string
		role         **column
	}{{"x", o.X, &r.x}, {"y", o.Y, &r.y}, {"value", o.Value, &r.value}, {"real", o.Real, &r.real}, {"imag", o.Imag, &r.imag}, {"plane-column", o.PlaneColumn, &r.plane}} {
		if *flag.role, err = free.takeChosen(flag.name, flag.choice); err != nil {
			return r, err
		}
	}
	if err := r.findAxes(&free); err != nil {
		return r, err
	}
	needed := 0
	if r.value == nil && r.real == nil {
		needed = 1
	}
	planes := free.where(func(c *column) bool { return c.isPlane() || c.isAxis("z") }).prefer(func(c *column) bool { return !c.constant() })
	if r.plane == nil && len(planes) > 0 && (len(free) > needed || planes[0].isPlane()) {
		r.plane = free.take(planes[0])
	}
	if needed == 0 {
		return r, nil
	}
	return r, r.findValue(free)
}

// findAxes goes by name, and then by position.
func (r *roles) findAxes(free *columns) error {
	axes := []struct {
		name string
		role **column
	}{{"x", &r.x}, {"y", &r.y}}
	for _, axis := range axes {
		found := free.where(func(c *column) bool { return c.isAxis(axis.name) }).
			prefer(func(c *column) bool { return c.name != "X_Value" }). // LabVIEW's time
			prefer(func(c *column) bool { return millimetres(c.unit) != 0 })
		if *axis.role == nil && len(found) > 1 {
			return fmt.Errorf("%s could be %v; choose with --%s", axis.name, found, axis.name)
		} else if *axis.role == nil && len(found) == 1 {
			*axis.role = free.take(found[0])
		}
	}
	for _, axis := range axes {
		if *axis.role != nil {
			continue
		}
		found := free.prefer(func(c *column) bool { return millimetres(c.unit) != 0 }).
			prefer(func(c *column) bool { return !c.counts() && !c.has("time", "timestamp") })
		if len(found) == 0 {
			return fmt.Errorf("no column is left for %s; a list of points needs x, y and a reading", axis.name)
		}
		*axis.role = free.take(found[0])
	}
	return nil
}

func (r *roles) findValue(free columns) error {
	free = free.prefer(func(c *column) bool { return !c.isBookkeeping() && !c.counts() }).
		prefer(func(c *column) bool { return c.isPower() })
	reals := free.where(func(c *column) bool { return c.has("re", "real") })
	imags := free.where(func(c *column) bool { return c.has("im", "imag", "imaginary") })
	switch free = free.prefer(func(c *column) bool { return !c.constant() }); {
	case len(free) == 0:
		return fmt.Errorf("only %v and %v hold numbers; a list of points needs x, y and a reading, without units in the cells", r.x, r.y)
	case len(reals) == 1 && len(imags) == 1 && reals[0] != imags[0]:
		r.real, r.imag = reals[0], imags[0]
	case len(free) == 1:
		r.value = free[0]
	default:
		return fmt.Errorf("the reading could be %v; choose with --value N, or --real N --imag N", free)
	}
	return nil
}

// fromPoints reads a list of points.
func fromPoints(all columns, o Options) (*raster, error) {
	roles, err := assignRoles(all, o)
	if err != nil {
		return nil, err
	}
	r := &raster{unitX: roles.x.unit, unitY: roles.y.unit}
	r.simulated = len(all.where(func(c *column) bool { return c.name == "simulated" && c.values[0] == 1 })) > 0
	r.note("x from %v; y from %v", roles.x, roles.y)
	points := points{x: roles.x.values, y: roles.y.values}
	if roles.value != nil {
		points.values, r.scale = roles.value.values, roles.value.scale()
		r.note("readings from %v", roles.value)
	} else {
		points.values, r.scale = magnitudes(roles.real.values, roles.imag.values), "amplitude"
		r.note("readings from %v and %v", roles.real, roles.imag)
	}
	if roles.plane != nil && !roles.plane.constant() {
		if points, err = points.inPlane(roles.plane, o.Plane); err != nil {
			return nil, err
		}
		r.note("plane %d of %v", cmp.Or(o.Plane, 1), roles.plane)
		o.Plane = 0
	}
	if r.Table, err = points.grid(o); err != nil {
		return nil, err
	}
	if o.Plane > 0 {
		r.note("plane %d", o.Plane)
	}
	return r, nil
}

func magnitudes(real, imag []float64) []float64 {
	values := make([]float64, len(real))
	for i := range values {
		values[i] = math.Hypot(real[i], imag[i])
	}
	return values
}
