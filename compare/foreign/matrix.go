package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/scan"
)

const asMatrix = "the file is read as a matrix"

// finishMatrix checks values that came as a matrix, and gives them axes if they have none.
func (r *raster) finishMatrix(o Options) error {
	rows, columns := r.Values.Dims()
	switch {
	case rows < 2 || columns < 2:
		return fmt.Errorf("%d x %d values are a line and not an image; check Options.Layout", columns, rows)
	case rows*columns > scan.MaxPoints:
		return fmt.Errorf("the matrix has %d points; the limit is %d", rows*columns, scan.MaxPoints)
	}
	if err := o.refuse(asMatrix, "Repeats", "PlaneColumn"); err != nil {
		return err
	}
	r.dropNonReadingsOfMatrix()
	if r.XMM != nil && o.StepMM == 0 {
		r.XMM, r.YMM = slices.Clone(r.XMM), slices.Clone(r.YMM)
		r.note("a matrix with its axes")
		return o.refuse("the matrix has axes", "Order")
	}
	const narrow, elongated = 8, 5
	if short := min(rows, columns); r.XMM == nil && o.Layout == "" && short <= narrow && max(rows, columns) > elongated*short {
		return fmt.Errorf("%d x %d values look like a list without coordinates; add columns of x and y to it, "+
			"or add Options.Layout=matrix if it is an image of that shape", columns, rows)
	}
	if err := r.straighten(o.Order); err != nil {
		return err
	}
	return r.makeAxes(o)
}

// dropNonReadingsOfMatrix allows for a matrix that was filled row by row, or column by column.
func (r *raster) dropNonReadingsOfMatrix() {
	rows, columns := r.Values.Dims()
	dropped := dropNonReadings(r.Values.RawMatrix().Data, columns)
	if r.Values.At(0, columns-1) == r.Values.At(rows-1, columns-1) {
		byColumn := mat.DenseCopyOf(r.Values.T())
		dropped += dropNonReadings(byColumn.RawMatrix().Data, rows)
		r.Values.Copy(byColumn.T())
	}
	r.noteDropped(dropped)
}

func (r *raster) noteDropped(count int) {
	if count > 0 {
		r.note("filler and overflow left out: %d", count)
	}
}

// straighten turns round every second row of a scan that was saved as the stage moved. It does so only when told.
func (r *raster) straighten(order string) error {
	const clearly = 0.5
	rows, columns := r.Values.Dims()
	if order == "snake" {
		for y := 1; y < rows; y += 2 {
			slices.Reverse(r.Values.RawRowView(y))
		}
		r.note("every second row reversed")
	}
	if order != "" {
		return nil
	}
	var asSaved, reversed float64 // the differences between neighbouring rows
	for y := 1; y < rows; y++ {
		above := r.Values.RawRowView(y - 1)
		for x, value := range r.Values.RawRowView(y) {
			if below, across := math.Abs(value-above[x]), math.Abs(value-above[columns-1-x]); !math.IsNaN(below + across) {
				asSaved, reversed = asSaved+below, reversed+across
			}
		}
	}
	if reversed < clearly*asSaved {
		return errors.New("every second row seems to run backwards; add Options.Order=snake if it does, or else Options.Order=straight")
	}
	return nil
}

func (r *raster) makeAxes(o Options) error {
	const rounding = 1e-6
	rows, columns := r.Values.Dims()
	stepX := o.StepMM
	if stepX == 0 && rows == columns && math.Abs(float64(columns-1)-o.FieldMM) < rounding && !r.mentionsStep() {
		stepX = 1
	}
	if stepX == 0 {
		return fmt.Errorf("a matrix of %d x %d values has no axes; give its pitch in mm with Options.StepMM, and Options.StepYMM if its rows "+
			"have another; or add Options.Layout=points if each row is a point", columns, rows)
	}
	centred := func(n int, step float64) []float64 {
		return floats.Span(make([]float64, n), -step*float64(n-1)/2, step*float64(n-1)/2)
	}
	stepY := cmp.Or(o.StepYMM, stepX)
	r.XMM, r.YMM, r.unitX, r.unitY = centred(columns, stepX), centred(rows, stepY), "mm", "mm"
	r.note("a matrix in steps of %g x %g mm, centred on the axis", stepX, stepY)
	if millimetres(o.Unit) == 1 {
		return nil
	}
	return o.refuse("the step is in mm", "Unit")
}
