package fabricate

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/spatial/r3"
)

// box is an upright block that stands on z = 0.
type box struct{ x0, x1, y0, y1, height float64 }

// Solid is a relief on a flat base: boxes, each of which replaces what was there before it. One of no
// height cuts the base away. Every printed part has this form, so none needs supports.
type Solid []box

// draftMM sets the top of each cell in from its edges. With walls that lean by this little, the surface is
// one sheet over a regular grid, and cells that meet only at a corner leave no edge with four faces.
const draftMM = 0.0005

// edges lists where the height may change along one axis.
func (s Solid) edges(ends func(box) (low, high float64)) (edges []float64) {
	for _, b := range s {
		low, high := ends(b)
		edges = append(edges, low, high)
	}
	slices.Sort(edges)
	return slices.CompactFunc(edges, func(a, b float64) bool { return math.Abs(a-b) < 4*draftMM })
}

// cells returns the grid on which the solid is flat, and its heights row by row.
func (s Solid) cells() (x, y, heights []float64) {
	x = s.edges(func(b box) (float64, float64) { return b.x0, b.x1 })
	y = s.edges(func(b box) (float64, float64) { return b.y0, b.y1 })
	nearest := func(edges []float64, mm float64) int {
		return min(sort.SearchFloat64s(edges, mm-4*draftMM), len(edges)-1)
	}
	heights = make([]float64, (len(x)-1)*(len(y)-1))
	for _, b := range s {
		for row := nearest(y, b.y0); row < nearest(y, b.y1); row++ {
			for column := nearest(x, b.x0); column < nearest(x, b.x1); column++ {
				heights[row*(len(x)-1)+column] = b.height
			}
		}
	}
	return x, y, heights
}

// corners gives each cell between edges its own two corners.
func corners(edges []float64) []float64 {
	at := []float64{edges[0]}
	for _, edge := range edges[1 : len(edges)-1] {
		at = append(at, edge-draftMM, edge+draftMM)
	}
	return append(at, edges[len(edges)-1])
}

// WriteSTL writes the solid as a watertight binary STL in mm.
func (s Solid) WriteSTL(w io.Writer) error {
	x, y, heights := s.cells()
	columns := len(x) - 1
	x, y = corners(x), corners(y)
	top := func(i, j int) r3.Vec { return r3.Vec{X: x[i], Y: y[j], Z: heights[j/2*columns+i/2]} }
	lastX, lastY := len(x)-1, len(y)-1
	if slices.Contains(heights, 0) {
		return writeCutOut(w, lastX, lastY, top)
	}

	var rim []r3.Vec // anticlockwise from above
	for i := range lastX {
		rim = append(rim, top(i, 0))
	}
	for j := range lastY {
		rim = append(rim, top(lastX, j))
	}
	for i := range lastX {
		rim = append(rim, top(lastX-i, lastY))
	}
	for j := range lastY {
		rim = append(rim, top(0, lastY-j))
	}

	out := stlWriter{w: w}
	out.header(2*lastX*lastY + 3*len(rim))
	for j := range lastY {
		for i := range lastX {
			out.quad(top(i, j), top(i+1, j), top(i+1, j+1), top(i, j+1))
		}
	}
	centre := r3.Vec{X: (x[0] + x[lastX]) / 2, Y: (y[0] + y[lastY]) / 2}
	for k, a := range rim {
		b := rim[(k+1)%len(rim)]
		out.quad(foot(a), foot(b), b, a)
		out.triangle(centre, foot(b), foot(a))
	}
	return out.err
}

func foot(v r3.Vec) r3.Vec { return r3.Vec{X: v.X, Y: v.Y} }

// writeCutOut writes a solid whose outline is no rectangle. Its underside repeats the grid of its top, which would double a layer's file.
func writeCutOut(w io.Writer, columns, rows int, top func(i, j int) r3.Vec) error {
	filled := func(i, j int) bool {
		return i >= 0 && j >= 0 && i < columns && j < rows && min(top(i, j).Z, top(i+1, j).Z, top(i+1, j+1).Z, top(i, j+1).Z) > 0
	}
	var quads [][4]r3.Vec
	for j := range rows {
		for i := range columns {
			if !filled(i, j) {
				continue
			}
			c := [4]r3.Vec{top(i, j), top(i+1, j), top(i+1, j+1), top(i, j+1)}
			quads = append(quads, c, [4]r3.Vec{foot(c[3]), foot(c[2]), foot(c[1]), foot(c[0])})
			for side, beside := range [4]bool{filled(i, j-1), filled(i+1, j), filled(i, j+1), filled(i-1, j)} {
				if a, b := c[side], c[(side+1)%4]; !beside {
					quads = append(quads, [4]r3.Vec{foot(a), foot(b), b, a})
				}
			}
		}
	}
	out := stlWriter{w: w}
	out.header(2 * len(quads))
	for _, q := range quads {
		out.quad(q[0], q[1], q[2], q[3])
	}
	return out.err
}

// stlWriter keeps the first error.
type stlWriter struct {
	w      io.Writer
	record []byte
	err    error
}

func (s *stlWriter) header(triangles int) {
	_, s.err = s.w.Write(binary.LittleEndian.AppendUint32(fmt.Appendf(nil, "%-80s", "thzlab, in mm"), uint32(triangles)))
}

func (s *stlWriter) quad(a, b, c, d r3.Vec) {
	s.triangle(a, b, c)
	s.triangle(a, c, d)
}

// triangle takes corners that run anticlockwise as seen from outside.
func (s *stlWriter) triangle(a, b, c r3.Vec) {
	// The normal of a sliver must be that of its corners as stored.
	a, b, c = single(a), single(b), single(c)
	s.record = s.record[:0]
	for _, v := range [...]r3.Vec{r3.Unit(r3.Cross(r3.Sub(b, a), r3.Sub(c, a))), a, b, c} {
		for _, value := range [...]float64{v.X, v.Y, v.Z} {
			s.record = binary.LittleEndian.AppendUint32(s.record, math.Float32bits(float32(value)))
		}
	}
	if s.record = append(s.record, 0, 0); s.err == nil {
		_, s.err = s.w.Write(s.record)
	}
}

func single(v r3.Vec) r3.Vec {
	return r3.Vec{X: float64(float32(v.X)), Y: float64(float32(v.Y)), Z: float64(float32(v.Z))}
}
