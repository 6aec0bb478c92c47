package figure

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestRowZeroIsAtTheTopAndPixelsAreCrisp(t *testing.T) {
	data, err := PNG(Panels{Cells: [][]Panel{{{Image: mat.NewDense(2, 2, []float64{1, 0, 0, 0}), Scale: &Scale{Palette: Gray}}}}})
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	const centre = (margin + 36) * dotsPerInch / 72
	for _, c := range []struct{ dx, dy, want int }{{-3, -3, 255}, {3, -3, 0}, {-3, 3, 0}, {3, 3, 0}} {
		if red, _, _, _ := picture.At(centre+c.dx, centre+c.dy).RGBA(); int(red>>8) != c.want {
			t.Errorf("at %d, %d from the centre: got %d, want %d", c.dx, c.dy, red>>8, c.want)
		}
	}
}

func TestEveryKindSurvivesAwkwardData(t *testing.T) {
	nan := math.NaN()
	power, signed := &Scale{Label: "Power"}, &Scale{Label: "Residual", Palette: Diverging}
	ramp := mat.NewDense(2, 3, []float64{0, 1, 2, 3, nan, 5})
	sheet := Column{
		Panels{Title: "<script>", Rows: []string{"Two\nlines", "Dark"}, Columns: []string{"a", "b"}, Cells: [][]Panel{
			{{Image: ramp, Scale: power, Caption: "0.99"}, {Image: ramp, Scale: signed}},
			{{Image: mat.NewDense(1, 1, nil), Scale: power}, {Scale: &Scale{Label: "Unused"}}}}},
		Row{
			Chart{Title: "Log", XLabel: "x (mm)", YLabel: "y", LogY: true, Series: []Series{
				{Name: "band", Y: []float64{1, 5, 20}, Low: []float64{0.5, 3, 10}, High: []float64{2, 8, 30}},
				{Name: "points", Y: []float64{0, nan, 3}, Low: []float64{1, 1, 2}, High: []float64{2, 2, 6}, Style: Points}}},
			Bars{Title: "Bars", Labels: []string{"a rather long name for a bar", "b", "c"}, Values: []float64{1, -2, 3}}},
		Row{Chart{LogX: true, Height: 60}, Bars{Height: 60}, Chart{Height: 60, Width: 99, LogY: true, Series: []Series{{Y: []float64{1}}}}},
	}
	if err := Save(filepath.Join(t.ArtifactDir(), "sheet"), sheet); err != nil {
		t.Fatal(err)
	}
	svg, err := SVG(sheet)
	if err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(svg, new(struct{})); err != nil {
		t.Errorf("the SVG is not well formed: %v", err)
	}
	for _, want := range []string{"&lt;script&gt;", "data:image/png", "Arial"} {
		if !strings.Contains(string(svg), want) {
			t.Errorf("the SVG lacks %q", want)
		}
	}
}

func TestTickLabelsAreTheirValues(t *testing.T) {
	for _, tick := range linearTicks(0.838, 1.162) {
		if value, _ := strconv.ParseFloat(tick.Label, 64); !tick.IsMinor() && math.Abs(value-tick.Value) > 1e-9 {
			t.Errorf("%v is labelled %s", tick.Value, tick.Label)
		}
	}
}

func TestPiecesKeepEverySegment(t *testing.T) {
	for _, n := range []int{2, 200, 201, 209, 1000} {
		line := Chart{}.points(Series{}, make([]float64, n))
		joined := line[:1:1]
		for _, piece := range pieces(line) {
			if piece[0] != joined[len(joined)-1] {
				t.Fatalf("%d points: a piece starts at %v, after %v", n, piece[0], joined[len(joined)-1])
			}
			joined = append(joined, piece[1:]...)
		}
		if !slices.Equal(joined, line) {
			t.Errorf("%d points became %d", n, len(joined))
		}
	}
}

func BenchmarkNoisyChart(b *testing.B) {
	for name, style := range map[string]Style{"line": Line, "points": Points} {
		for _, n := range []int{2000, 20000} {
			values := make([]float64, n)
			for i := range values {
				values[i] = math.Sin(float64(i * i))
			}
			b.Run(name+"/"+strconv.Itoa(n), func(b *testing.B) {
				for b.Loop() {
					if _, err := PNG(Chart{Series: []Series{{Y: values, Style: style}}}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func TestAHeatmapGivesEachColumnThePartOfTheAxisNearestToIt(t *testing.T) {
	h := Heatmap{X: []float64{0, 1, 6}, Y: []float64{0, 1}, Values: mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, math.NaN()})}
	e := Raster(h.X, h.Y)
	even := h.evenColumns(e)
	for x, want := range map[float64]float64{-1: 1, 0.4: 1, 0.6: 2, 3.4: 2, 3.6: 3, 7: 3} {
		if got := even.At(0, int((x-e.Left)/(e.Right-e.Left)*float64(even.RawMatrix().Cols))); got != want {
			t.Errorf("at %g: got %g, want %g", x, got, want)
		}
	}
	if err := Save(filepath.Join(t.ArtifactDir(), "heatmap"), h); err != nil {
		t.Error(err)
	}
}
