package design

import (
	"math"

	"github.com/thzlab/thzlab/internal/wave"
)

// A Gradient sums the derivatives of a loss with respect to a Setup, over any number of objects and directions.
// The zero value is ready for use.
type Gradient struct {
	Misalignment
	Index, Extinction             float64
	ForwardOrigin, BackwardOrigin Point
	// Of the illumination: Curvature is with respect to 1/RadiusMM, which is 0 for a flat wavefront.
	Curvature, TiltXDeg, TiltYDeg float64
}

// Backpropagate carries a seed, from ImageSeed or a Raster, back through the latest Trace, after which Adjoint gives the
// adjoint field at each plane. If g is not nil, it adds the loss's derivatives to it, which takes about four times as long.
func (s *Simulator) Backpropagate(seed *Field, g *Gradient) {
	p := s.traced()
	if g == nil {
		s.pass.Adjoint(seed.samples, wave.NoSlopes, true)
		return
	}
	s.pass.Adjoint(seed.samples, wave.IndexSlopes, true)
	var slopes wave.SetupSlopes
	for _, l := range s.layers {
		slopes.Index += l.DrainIndex()
	}
	for i, h := range p.stack.Hops {
		if s.slopes[h] == nil {
			s.slopes[h] = new(wave.Slopes)
		}
		slopes.Hops = append(slopes.Hops, s.pass.HopSlopes(i, s.slopes[h]))
	}
	slopes.Columns, slopes.Rows = s.pass.PhaseSlopes()
	s.addSlopes(g, p, slopes)
}

// addSlopes turns the engine's slopes, from the CPU or a device, into those of the current setup.
func (s *Simulator) addSlopes(g *Gradient, p *path, slopes wave.SetupSlopes) {
	if g.GapErrorMM == nil {
		g.Misalignment = Aligned(s.design)
	}
	g.Index, g.Extinction = g.Index+real(slopes.Index), g.Extinction+imag(slopes.Index)
	s.addGeometry(g, p, slopes.Hops)
	s.addIllumination(g, p, slopes.Columns, slopes.Rows)
}

// addGeometry gives each hop's slopes to the plane at its B end, and their negatives to the plane at its A end.
func (s *Simulator) addGeometry(g *Gradient, p *path, hops [][3]float64) {
	move := func(plane int, x, y float64) {
		switch {
		case plane > 0 && plane <= len(s.layers):
			g.ShiftXMM[plane-1] += x
			g.ShiftYMM[plane-1] += y
		case plane == 0 && p.backward:
			g.BackwardOrigin = Point{g.BackwardOrigin.XMM + x, g.BackwardOrigin.YMM + y}
		case plane > 0 && !p.backward:
			g.ForwardOrigin = Point{g.ForwardOrigin.XMM + x, g.ForwardOrigin.YMM + y}
		}
	}
	for i, slopes := range hops {
		move(i, -slopes[0], -slopes[1])
		move(i+1, slopes[0], slopes[1])
		g.GapErrorMM[i] += slopes[2]
	}
}

func (s *Simulator) addIllumination(g *Gradient, p *path, columns, rows []float64) {
	var alongX, alongY, radial float64 // moments of the slope with respect to the optical path
	wavenumber := 2 * math.Pi / s.setup.WavelengthMM
	for i := range columns {
		mm, column, row := s.input.PositionMM(i), columns[i]*wavenumber, rows[i]*wavenumber
		alongX, alongY, radial = alongX+column*mm, alongY+row*mm, radial+(column+row)*mm*mm/2
	}
	const radians = math.Pi / 180
	tiltX, sign := s.tiltXDeg(p)
	g.Curvature += radial
	g.TiltXDeg += sign * alongX * radians * math.Cos(tiltX*radians)
	g.TiltYDeg += alongY * radians * math.Cos(s.setup.Illumination.TiltYDeg*radians)
}

// Adjoint returns a copy of the adjoint field g at a plane after Backpropagate: a change du of the light
// that arrives there changes the loss by the real part of the sum of conj(g) du.
func (s *Simulator) Adjoint(plane int) *Field {
	return &Field{s.design.SamplingMM, s.pass.Gradient(plane)}
}

// BackpropagateThickness carries a seed back through the latest Trace, and adds to the sums that DrainThickness gives.
func (s *Simulator) BackpropagateThickness(seed *Field) {
	s.traced()
	s.pass.Adjoint(seed.samples, wave.HeightSlopes, false)
}

// DrainThickness adds the summed derivative with respect to each thickness of a layer to a row-major array, and starts again.
// It leaves out that a solid layer, which the gaps hold by its mean height, moves a little with each thickness.
func (s *Simulator) DrainThickness(layer int, perMM []float32) {
	s.shape()
	s.layers[layer].DrainHeights(perMM)
}
