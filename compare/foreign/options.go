package foreign

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/thzlab/thzlab/instruments"
)

// Options settle what a file leaves open. A column is given by its name or its number from 1, and an array by its name.
type Options struct {
	Layout            string // "points" or "matrix"
	X, Y              string // the coordinates
	Value, Real, Imag string // the reading, or its two parts
	PlaneColumn       string // tells several planes apart
	Plane             int    // which of them to take, from 1; 0 is all
	Repeats           string // "mean" or "last", for points that were measured again
	Unit              string // of the coordinates; mm unless the file says otherwise
	Scale             string // "linear", "db", "amplitude", "volts" or "millivolts"; linear unless the file says otherwise
	Decimal           string // "point" or "comma"

	StepMM  float64 // of a matrix without axes
	StepYMM float64 // between its rows, if that differs
	Order   string  // of its values: "straight", or "snake" if every second row runs backwards
	// FieldMM is the width that the scan is expected to cover, or 0. Coordinates without a unit must be of that order,
	// and a matrix without axes needs no StepMM if it spans this width in steps of 1 mm.
	FieldMM float64

	Centre           bool       // put the axis in the middle of the raster
	OriginMM         [2]float64 // where the axis is in the file's coordinates
	MirrorX, MirrorY bool       // about the axis
	SwapAxes         bool       // exchange x and y, before all else

	ZMM       []float64 // of each plane that is taken, from the design's output plane, in place of what the file says
	OriginZMM *float64  // where that plane is in the file's z
	MirrorZ   bool      // the file's z grows towards the source
}

// The values of Options.Layout and Options.Scale.
const (
	layoutPoints = "points"
	layoutMatrix = "matrix"

	scaleLinear     = "linear"
	scaleDB         = "db"
	scaleAmplitude  = "amplitude"
	scaleVolts      = "volts"
	scaleMillivolts = "millivolts"
)

// maxMM bounds coordinates.
const maxMM = 1e6

// MaxGHz bounds the frequency of a scan.
const MaxGHz = 1e6

var decimalMarks = map[string]byte{"point": '.', "comma": ','}

func (o Options) validate() error {
	for _, choice := range []struct {
		option, value string
		allowed       []string
	}{
		{"Layout", o.Layout, []string{layoutPoints, layoutMatrix}},
		{"Repeats", o.Repeats, []string{"mean", "last"}},
		{"Scale", o.Scale, []string{scaleLinear, scaleDB, scaleAmplitude, scaleVolts, scaleMillivolts}},
		{"Decimal", o.Decimal, []string{"point", "comma"}},
		{"Order", o.Order, []string{"straight", "snake"}},
	} {
		if choice.value != "" && !slices.Contains(choice.allowed, choice.value) {
			return fmt.Errorf("there is no Options.%s=%q; use one of %s", choice.option, choice.value, strings.Join(choice.allowed, ", "))
		}
	}
	inRange := func(mm float64) bool { return mm >= 0 && mm < maxMM }
	switch {
	case o.Unit != "" && millimetres(o.Unit) == 0:
		return fmt.Errorf("Options.Unit is %q; use one of %s", o.Unit, lengthUnits)
	case (o.Real == "") != (o.Imag == "") || o.Real != "" && o.Value != "":
		return errors.New("give either Options.Value, or both Options.Real and Options.Imag")
	case o.Plane < 0 || o.Plane > mostPlanes:
		return fmt.Errorf("Options.Plane counts from 1, and the limit is %d", mostPlanes)
	case !inRange(o.StepMM) || !inRange(o.StepYMM) || !inRange(math.Hypot(o.OriginMM[0], o.OriginMM[1])):
		return fmt.Errorf("a step must be positive, and it and Options.OriginMM within %g mm", maxMM)
	case o.StepYMM != 0 && o.StepMM == 0:
		return errors.New("give Options.StepMM, the step in x, with Options.StepYMM")
	case o.Centre && o.OriginMM != [2]float64{}:
		return errors.New("give either Options.Centre or Options.OriginMM")
	case o.ZMM != nil && (o.OriginZMM != nil || o.MirrorZ):
		return errors.New("Options.ZMM counts from the design's output plane already; leave out Options.OriginZMM and Options.MirrorZ")
	}
	for _, z := range o.ZMM {
		if err := instruments.CheckZ(z); err != nil {
			return fmt.Errorf("Options.ZMM: %w", err)
		}
	}
	return nil
}

func (o Options) namesColumns() bool { return o.X+o.Y+o.Value+o.Real+o.PlaneColumn != "" }

// refuse fails if one of the named options is set, as it would have no effect for the reason given.
func (o Options) refuse(reason string, options ...string) error {
	for _, option := range options {
		if !reflect.ValueOf(o).FieldByName(option).IsZero() {
			return fmt.Errorf("%s, so Options.%s would have no effect; leave it out", reason, option)
		}
	}
	return nil
}
