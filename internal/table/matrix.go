package table

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// ReadMatrix parses a table that is one matrix of finite numbers. Row and column labels are dropped.
func ReadMatrix(name string, data []byte) (*mat.Dense, error) {
	t, err := Read(name, data, 0)
	if err != nil {
		return nil, err
	}
	values, _, _ := t.Matrix()
	for y := range values.RawMatrix().Rows {
		for x, v := range values.RawRowView(y) {
			if math.IsNaN(v) || math.IsInf(v, 0) {
				return nil, fmt.Errorf("%s: the value in row %d, column %d is missing or not finite; fill it in", name, y+1, x+1)
			}
		}
	}
	return values, nil
}

// Matrix returns the numeric columns as a matrix. If the first row and column label the others, as
// axes round a corner that is empty, zero or text, they are returned apart as x and y. The first column is y, unless the corner says
// that it is x, as "x" and "x\y" do; the matrix is [y, x] either way.
func (t *Table) Matrix() (values *mat.Dense, x, y []float64) {
	columns := slices.DeleteFunc(slices.Clone(t.Columns), func(column []float64) bool { return column == nil })
	names, firstRow := t.topRows()
	top, rowsAreX := 0, false
	switch corner := firstRow[0]; {
	case names != nil && isAxis(names[1:]) && isAxis(columns[0]):
		x, y, columns = names[1:], columns[0], columns[1:]
		rowsAreX = axisIn(t.Corner()) == "x"
	case math.IsNaN(corner) && isAxis(firstRow[1:]) && isAxis(columns[0][1:]),
		corner == 0 && steady(firstRow[1:]) && steady(columns[0][1:]) && !isPlane(columns):
		x, y, columns, top = firstRow[1:], columns[0][1:], columns[1:], 1
	case t.Rows > 1 && corner == 0 && steady(firstRow) && firstRow[1] == 1 && !isPlane(columns): // pandas numbers the columns
		top = 1
	}
	values = mat.NewDense(t.Rows-top, len(columns), nil)
	for i, column := range columns {
		values.SetCol(i, column[top:])
	}
	if rowsAreX {
		return mat.DenseCopyOf(values.T()), y, x
	}
	return values, x, y
}

// topRows gives, for each numeric column, its name as a number and its first value.
func (t *Table) topRows() (names, firstRow []float64) {
	for i, column := range t.Columns {
		if column != nil {
			if firstRow = append(firstRow, column[0]); t.Names != nil {
				names = append(names, headerNumber(t.Names[i]))
			}
		}
	}
	return names, firstRow
}

// Corner is the name of the first numeric column, if it has one.
func (t *Table) Corner() string {
	if t.Names == nil {
		return ""
	}
	return t.Names[slices.IndexFunc(t.Columns, func(column []float64) bool { return column != nil })]
}

func headerNumber(name string) float64 {
	for _, decimal := range []byte(".,") {
		if value, ok := parseNumber(name, decimal); ok {
			return value
		}
	}
	return math.NaN()
}

// CheckPlainMatrix fails for a table that has more in it than a matrix without labels.
func (t *Table) CheckPlainMatrix() error {
	var columns [][]float64
	gap := 0
	for i, column := range t.Columns {
		switch {
		case column != nil && gap > 0:
			return fmt.Errorf("column %d holds no numbers; delete it, or fill it with NaN if it was not measured", gap)
		case column != nil:
			columns = append(columns, column)
		case columns != nil:
			gap = i + 1
		}
	}
	if t.hasSpoiltAxes(columns) {
		return errors.New("the first row holds x and the first column y, but one of their values is missing; fill it in")
	}
	if steady(columns[0]) && !isPlane(columns) {
		return errors.New("the first column changes in equal steps, as y does, and the first row holds no x; correct that row, or delete the column")
	}
	return nil
}

// isAxis accepts steady values, and uneven ones that are too many to be in order by chance.
func isAxis(values []float64) bool {
	const fewest = 6
	if steady(values) {
		return true
	}
	for i := 2; i < len(values); i++ {
		if !((values[i]-values[i-1])*(values[1]-values[0]) > 0) {
			return false
		}
	}
	return len(values) >= fewest
}

// hasSpoiltAxes recognises labels round a corner, of which one side is a whole axis and the other lacks a value.
func (t *Table) hasSpoiltAxes(columns [][]float64) bool {
	names, firstRow := t.topRows()
	spoilt := func(x, y []float64) bool {
		return isAxis(x) && slices.ContainsFunc(y, math.IsNaN) || isAxis(y) && slices.ContainsFunc(x, math.IsNaN)
	}
	if names != nil && math.IsNaN(names[0]) && isAxis(names[1:]) {
		return spoilt(names[1:], columns[0])
	}
	return math.IsNaN(firstRow[0]) && spoilt(firstRow[1:], columns[0][1:])
}

// steady reports whether three or more values rise or fall in nearly equal steps.
func steady(values []float64) bool {
	const fewest, unevenness = 3, 0.2
	if len(values) < fewest {
		return false
	}
	step := (values[len(values)-1] - values[0]) / float64(len(values)-1)
	for i := range values[1:] {
		if !(math.Abs(values[i+1]-values[i]-step) < unevenness*math.Abs(step)) {
			return false
		}
	}
	return true
}

// isPlane recognises a wedge, whose edges are steady sequences and yet are data.
func isPlane(columns [][]float64) bool {
	return !slices.ContainsFunc(columns, func(column []float64) bool { return !steady(column) })
}
