package foreign

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// place brings the axes into design coordinates, increasing.
func (r *raster) place(o Options) error {
	if min(len(r.XMM), len(r.YMM)) < 2 {
		return fmt.Errorf("%d x %d points are a line and not an image; check Options.X and Options.Y", len(r.XMM), len(r.YMM))
	}
	if o.Unit+r.unitX+r.unitY == "" {
		if err := r.checkMillimetres(o.FieldMM); err != nil {
			return fmt.Errorf("%w; say what x and y are in with Options.Unit=%s", err, lengthUnits)
		}
	}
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

// checkMillimetres says what speaks against mm, for coordinates without a unit.
func (r *raster) checkMillimetres(fieldMM float64) error {
	const narrowest, widest = 1.0 / 50, 25 // in fields of view
	if quote, found := r.otherLength(); found {
		return fmt.Errorf("the coordinates have no unit, and the file says %q", quote)
	}
	span := max(math.Abs(r.XMM[len(r.XMM)-1]-r.XMM[0]), math.Abs(r.YMM[len(r.YMM)-1]-r.YMM[0]))
	if fieldMM > 0 && (span < narrowest*fieldMM || span > widest*fieldMM) {
		return fmt.Errorf("the coordinates have no unit, and a scan %.4g mm wide is unlikely for a field of view of %.4g mm", span, fieldMM)
	}
	return nil
}

func (r *raster) placeAxis(name string, axis []float64, unit string, originMM float64, centre, mirror bool) (reversed bool, err error) {
	factor := millimetres(unit)
	if factor == 0 {
		return false, fmt.Errorf("%s is in %q, which is no known length; say what it is with Options.Unit=%s", name, unit, lengthUnits)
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
		axis[i] = tidy(sign * (factor*value - originMM))
		if !(math.Abs(axis[i]) < maxMM) {
			return false, fmt.Errorf("%s reaches %g mm; the limit is %g mm, so check Options.Unit", name, axis[i], maxMM)
		}
	}
	if reversed = axis[0] > axis[1]; reversed {
		slices.Reverse(axis)
	}
	return reversed, nil
}

// tidy rounds to nine decimals, which removes the errors of converting a unit.
func tidy(value float64) float64 {
	return math.Round(value*1e9)/1e9 + 0 // adding zero turns -0 into 0
}
