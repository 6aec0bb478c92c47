package foreign

import (
	"errors"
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
	number  int // from 1, counting columns of text too
	name    string
	isArray bool // of a file of named arrays
	values  []float64
	imag    []float64 // nil unless it is a complex array
}

// magnitudes returns the values, or their magnitudes if they are complex.
func (c *column) magnitudes() []float64 {
	if c.imag == nil {
		return c.values
	}
	values := make([]float64, len(c.values))
	for i := range values {
		values[i] = math.Hypot(c.values[i], c.imag[i])
	}
	return values
}

func (c *column) String() string {
	switch {
	case c.isArray:
		return fmt.Sprintf("%.30q", c.name)
	case c.name == "":
		return fmt.Sprintf("column %d", c.number)
	}
	return fmt.Sprintf("column %d %.30q", c.number, c.name)
}

// counts reports whether values only number the rows.
func counts(values []float64) bool {
	for i, value := range values {
		if value != values[0]+float64(i) {
			return false
		}
	}
	return values[0] == 0 || values[0] == 1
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

// takeChosen finds the column that an option names, or nil if the option was not given.
func (cs *columns) takeChosen(option, choice string) (*column, error) {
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
			return nil, fmt.Errorf("the choice Options.%s=%q fits %v; give the column's number", option, choice, found)
		}
	}
	return nil, fmt.Errorf("the choice Options.%s=%q is not a free column of numbers; choose from %v", option, choice, *cs)
}

// roles says which column holds what. Either value or both real and imag are set; plane is optional.
type roles struct {
	x, y, value, real, imag, plane *column
}

// takeChosen gives the columns that the options name their roles.
func (r *roles) takeChosen(free *columns, o Options) (err error) {
	for _, option := range []struct {
		name, choice string
		role         **column
	}{
		{"X", o.X, &r.x}, {"Y", o.Y, &r.y}, {"Value", o.Value, &r.value},
		{"Real", o.Real, &r.real}, {"Imag", o.Imag, &r.imag}, {"PlaneColumn", o.PlaneColumn, &r.plane},
	} {
		if *option.role, err = free.takeChosen(option.name, option.choice); err != nil {
			return err
		}
	}
	return nil
}

func assignRoles(free columns, o Options) (r roles, err error) {
	if err := r.takeChosen(&free, o); err != nil {
		return r, err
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
			prefer(func(c *column) bool { return millimetres(c.unit) != 0 })
		if *axis.role == nil && len(found) > 1 {
			return fmt.Errorf("%s could be %v; choose with Options.%s", axis.name, found, strings.ToUpper(axis.name))
		} else if *axis.role == nil && len(found) == 1 {
			*axis.role = free.take(found[0])
		}
	}
	for _, axis := range axes {
		if *axis.role != nil {
			continue
		}
		found := free.prefer(func(c *column) bool { return millimetres(c.unit) != 0 }).
			prefer(func(c *column) bool { return !counts(c.values) && !c.isTime() })
		if len(found) == 0 {
			return fmt.Errorf("no column is left for %s; a list of points needs x, y and a reading", axis.name)
		}
		*axis.role = free.take(found[0])
	}
	return nil
}

func (r *roles) findValue(free columns) error {
	if r.value != nil || r.real != nil {
		return nil
	}
	numbersRows := func(c *column) bool {
		return counts(c.values) && (c.isBookkeeping() || r.x != nil && c.number < r.x.number && c.name == "")
	}
	free = free.where(func(c *column) bool { return !c.has("time", "timestamp", "simulated", "simulation") && !numbersRows(c) }).
		prefer(func(c *column) bool { return !c.isBookkeeping() && !counts(c.values) }).
		prefer(func(c *column) bool { return !c.isPhase() }).
		prefer(func(c *column) bool { return c.isPower() })
	reals := free.where(func(c *column) bool { return c.has("re", "real") })
	imags := free.where(func(c *column) bool { return c.has("im", "imag", "imaginary") })
	switch free = free.prefer(func(c *column) bool { return !c.constant() }); {
	case len(free) == 0:
		return errors.New("no column is left for the readings; a list of points needs x, y and a reading on each line, without units in the cells")
	case len(reals) == 1 && len(imags) == 1 && reals[0] != imags[0]:
		r.real, r.imag = reals[0], imags[0]
	case len(free) == 1:
		r.value = free[0]
	default:
		return fmt.Errorf("the reading could be %v; choose with Options.Value=N, or Options.Real=N Options.Imag=N", free)
	}
	return nil
}
