package fabricate

import (
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"strconv"

	"gonum.org/v1/gonum/mat"
)

// WriteHeightsCSV writes heights in mm, one row to a line.
func WriteHeightsCSV(w io.Writer, heights *mat.Dense) error {
	var text []byte
	for y := range heights.RawMatrix().Rows {
		for _, mm := range heights.RawRowView(y) {
			text = append(strconv.AppendFloat(text, mm, 'f', 6, 64), ',')
		}
		text[len(text)-1] = '\n'
	}
	_, err := w.Write(text)
	return err
}

// WriteHeightsPNG writes heights as 16-bit grey, from black at 0 to white at whiteMM.
func WriteHeightsPNG(w io.Writer, heights *mat.Dense, whiteMM float64) error {
	rows, columns := heights.Dims()
	picture := image.NewGray16(image.Rect(0, 0, columns, rows))
	for y := range rows {
		for x, mm := range heights.RawRowView(y) {
			picture.SetGray16(x, y, color.Gray16{Y: uint16(math.Round(math.MaxUint16 * min(mm/whiteMM, 1)))})
		}
	}
	return png.Encode(w, picture)
}
