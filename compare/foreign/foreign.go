// Package foreign reads scans made by other programs, as lists of points or as matrices, from text,
// .npy and .npz files. It guesses only what can be read in one way; otherwise its error names the
// flag of `thzlab import` that settles the matter.
package foreign

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/table"
	"github.com/thzlab/thzlab/scan"
)

// Options settle what a file leaves open. A column is given by its name or its number from 1,
// and an array of an .npz file by its name.
type Options struct {
	Layout            string // "points" or "matrix"
	X, Y              string // the coordinates
	Value, Real, Imag string // the reading, or its two parts
	PlaneColumn       string // tells several planes apart
	Plane             int    // which of them to take, from 1
	Repeats           string // "mean" or "last", for points that were measured again
	Unit              string // of the coordinates; mm unless their names say otherwise
	Scale             string // "linear", "db", "amplitude" or "volts"; linear unless the name says otherwise

	StepMM  float64 // of a matrix without axes
	FieldMM float64 // a matrix without axes or StepMM is accepted if it spans this width in steps of 1 mm

	Centre           bool       // put the axis in the middle of the raster
	OriginMM         [2]float64 // where the axis is in the file's coordinates
	MirrorX, MirrorY bool       // about the axis
	SwapAxes         bool       // exchange x and y, before all else
}

// Scan is a file's content on a grid, as linear power unless Volts is set.
type Scan struct {
	scan.Table
	Volts     bool
	Simulated bool   // the file was exported from a simulated scan
	Note      string // how the file was read
}

// raster is a file's readings on their way to becoming a Scan.
type raster struct {
	scan.Table
	unitX, unitY string // as named in the file
	scale        string // as implied by the file
	simulated    bool
	notes        []string
}

// Read parses a file. The name appears in errors.
func Read(name string, data []byte, o Options) (*Scan, error) {
	o.Scale, o.Unit = strings.ToLower(o.Scale), strings.ToLower(o.Unit)
	if err := o.validate(); err != nil {
		return nil, err
	}
	var r *raster
	var err error
	switch {
	case ndarray.IsNPY(data):
		r, err = fromNPY(data, o)
	case bytes.HasPrefix(data, []byte("MATLAB ")):
		err = errors.New("MAT-files are not read; save the scan from MATLAB with writematrix")
	case ndarray.IsNPZ(data):
		r, err = fromNPZ(data, o)
	default:
		t, readErr := table.Read(name, data)
		if readErr != nil {
			return nil, readErr
		}
		r, err = fromTable(t, o)
	}
	if err == nil {
		err = r.place(o)
	}
	if err == nil {
		err = r.linearize(o)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Scan{Table: r.Table, Volts: o.Scale == "volts", Simulated: r.simulated, Note: strings.Join(r.notes, "; ")}, nil
}

func (o Options) validate() error {
	for _, choice := range []struct{ flag, value, allowed string }{
		{"layout", o.Layout, "points, matrix"},
		{"repeats", o.Repeats, "mean, last"},
		{"scale", o.Scale, "linear, db, amplitude, volts"},
	} {
		if choice.value != "" && !slices.Contains(strings.Split(choice.allowed, ", "), choice.value) {
			return fmt.Errorf("--%s is %q; use one of %s", choice.flag, choice.value, choice.allowed)
		}
	}
	switch {
	case o.Unit != "" && millimetres(o.Unit) == 0:
		return fmt.Errorf("--unit is %q; use one of mm, cm, m, um, in", o.Unit)
	case (o.Real == "") != (o.Imag == "") || o.Real != "" && o.Value != "":
		return errors.New("give either --value, or both --real and --imag")
	case o.Real != "" && o.Scale != "" && o.Scale != "amplitude":
		return errors.New("--real and --imag are amplitudes; leave out --scale")
	case o.Plane < 0:
		return errors.New("--plane counts from 1")
	case !(o.StepMM >= 0 && o.StepMM < maxMM) || !(math.Hypot(o.OriginMM[0], o.OriginMM[1]) < maxMM):
		return fmt.Errorf("--step-mm must be positive, and it and --origin-mm within %g mm", maxMM)
	case o.Centre && o.OriginMM != [2]float64{}:
		return errors.New("give either --centre or --origin-mm")
	}
	return nil
}

func (o Options) namesColumns() bool { return o.X+o.Y+o.Value+o.Real+o.PlaneColumn != "" }

// maxMM bounds coordinates.
const maxMM = 1e6

func (r *raster) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// place brings the axes into design coordinates, increasing.
func (r *raster) place(o Options) error {
	if o.SwapAxes {
		r.XMM, r.YMM, r.unitX, r.unitY, r.Values = r.YMM, r.XMM, r.unitY, r.unitX, mat.DenseCopyOf(r.Values.T())
		r.note("x and y exchanged")
	}
	reversedX, errX := r.placeAxis("x", r.XMM, cmp.Or(o.Unit, r.unitX, r.unitY, "mm"), o.OriginMM[0], o.Centre, o.MirrorX)
	reversedY, errY := r.placeAxis("y", r.YMM, cmp.Or(o.Unit, r.unitY, r.unitX, "mm"), o.OriginMM[1], o.Centre, o.MirrorY)
	if err := cmp.Or(errX, errY); err != nil {
		return err
	}
	if reversedY { // reversing all values turns the picture, which reverses x too
		slices.Reverse(r.Values.RawMatrix().Data)
	}
	if reversedX != reversedY {
		for y := range r.YMM {
			slices.Reverse(r.Values.RawRowView(y))
		}
	}
	return nil
}

func (r *raster) placeAxis(name string, axis []float64, unit string, originMM float64, centre, mirror bool) (reversed bool, err error) {
	factor := millimetres(unit)
	if factor == 0 {
		return false, fmt.Errorf("%s is in %q, which is no known length; say what it is with --unit mm, cm, m, um or in", name, unit)
	}
	if len(axis) < 2 {
		return false, fmt.Errorf("%s has one value, so this is a line and not an image; check --x and --y", name)
	}
	if centre {
		originMM = factor * (axis[0] + axis[len(axis)-1]) / 2
	}
	sign := 1.0
	if mirror {
		sign = -1
		r.note("%s mirrored", name)
	}
	if factor != 1 {
		r.note("%s in %s", name, unit)
	}
	if originMM != 0 {
		r.note("axis at %s = %.6g mm", name, originMM)
	}
	for i, value := range axis {
		// Rounding to a picometre removes the dust of the arithmetic; adding zero removes -0.
		axis[i] = math.Round(sign*(factor*value-originMM)*1e9)/1e9 + 0
		if !(math.Abs(axis[i]) < maxMM) {
			return false, fmt.Errorf("%s reaches %g mm; the limit is %g mm, so check --unit", name, axis[i], maxMM)
		}
	}
	if reversed = axis[0] > axis[1]; reversed {
		slices.Reverse(axis)
	}
	return reversed, nil
}

// linearize turns the readings into linear power, unless they are volts.
func (r *raster) linearize(o Options) error {
	scale := cmp.Or(o.Scale, r.scale, "linear")
	if o.Scale == "" && r.scale == "volts" {
		return errors.New("the readings are volts; add --scale linear if they are proportional to power, --scale amplitude if to field, or --scale volts with a --calibration")
	}
	values := r.Values.RawMatrix().Data
	decibels, amplitude := scale == "db", scale == "amplitude"
	measured, negative := 0, 0
	for i, value := range values {
		if decibels {
			values[i] = math.Pow(10, value/10)
		} else if amplitude {
			values[i] = value * value
		}
		const largest = 1e100 // its square can still be summed
		if math.Abs(values[i]) > largest {
			return fmt.Errorf("the reading %g at x = %g, y = %g mm is out of range; delete it, or check --scale", value, r.XMM[i%len(r.XMM)], r.YMM[i/len(r.XMM)])
		}
		if !math.IsNaN(value) {
			measured++
		}
		if values[i] < 0 {
			negative++
		}
	}
	switch {
	case measured == 0:
		return errors.New("every reading is missing; check --value")
	case o.Scale == "" && 3*negative > 2*measured:
		return errors.New("most readings are negative, which power cannot be; add --scale db if they are decibels, or --scale linear to keep them")
	}
	r.note("scale %s", scale)
	return nil
}
