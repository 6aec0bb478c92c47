package web

import (
	"math"
	"strconv"

	"gonum.org/v1/gonum/mat"
)

// pixelRows is an image in JSON: a list of rows, with null where nothing has been measured.
type pixelRows struct{ *mat.Dense }

func (p *pixelRows) MarshalJSON() ([]byte, error) {
	rows, _ := p.Dims()
	text := []byte{'['}
	for y := range rows {
		text = append(text, '[')
		for _, value := range p.RawRowView(y) {
			if math.IsNaN(value) || math.IsInf(value, 0) {
				text = append(text, "null,"...)
			} else {
				text = append(strconv.AppendFloat(text, value, 'g', 6, 64), ',')
			}
		}
		text = append(text[:len(text)-1], "],"...)
	}
	return append(text[:len(text)-1], ']'), nil
}

func (p *pixelRows) peak() (peak float64) {
	for _, value := range p.RawMatrix().Data {
		if value > peak && !math.IsInf(value, 1) {
			peak = value
		}
	}
	return peak
}
