package design

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/wave"
)

// A Simulator is the forward model of one stack. It belongs to one goroutine; make one for each core.
// After the first run in each direction, running, backpropagating and Set allocate nothing.
//
// An object of another size than the design's input is a programmer's mistake and panics; LoadObjects gives the right size.
type Simulator struct {
	design    Design
	setup     Setup // with its defaults filled in, and without the caller's lists
	thickness [][]float32
	masks     []*wave.Field
	stale     []bool // masks that no longer follow from thickness and setup
	hops      hopCache
	forward   path
	backward  path
	last      *path // of the latest run
	pass      wave.Pass
	input     *Field
	object    []float32
	output    *Output
	gradients gradientScratch
}

// A path is what differs between the two directions.
type path struct {
	backward bool
	stack    wave.Stack
	beam     *Field // nil until it is needed
}

// NewSimulator prepares a model for a setup.
func NewSimulator(m *Model, setup Setup) (*Simulator, error) {
	if err := cmp.Or(m.Design.Check(), m.Check()); err != nil {
		return nil, err
	}
	d := m.Design
	s := &Simulator{
		design: d, stale: make([]bool, d.Layers.Count), backward: path{backward: true},
		input:  NewField(d.pixelsOf(d.Input.Grid).Side(), d.SamplingMM),
		object: make([]float32, d.Input.Pixels*d.Input.Pixels),
	}
	for i, layer := range m.ThicknessMM {
		s.masks = append(s.masks, wave.NewField(d.featurePixels().Side()))
		s.thickness = append(s.thickness, make([]float32, d.Layers.Features*d.Layers.Features))
		s.SetThickness(i, layer)
	}
	return s, s.Set(setup)
}

// Design returns the design that is simulated.
func (s *Simulator) Design() Design { return s.design }

// SetThickness replaces one layer, counted from 0, by a copy of another of the same size.
func (s *Simulator) SetThickness(layer int, thicknessMM *mat.Dense) {
	narrow(s.thickness[layer], thicknessMM, 1)
	s.stale[layer] = true
}

// ShareThickness makes one layer follow the caller's row-major array. Call it again after each change to the array.
func (s *Simulator) ShareThickness(layer int, thicknessMM []float32) {
	s.thickness[layer], s.stale[layer] = thicknessMM, true
}

// Set changes the setup. Only the gaps and layers that it affects are computed again, and only when they are next used.
func (s *Simulator) Set(setup Setup) error {
	d := &s.design
	if err := setup.check(d); err != nil {
		return err
	}
	setup.Index, setup.WavelengthMM = cmp.Or(setup.Index, d.Layers.Index), cmp.Or(setup.WavelengthMM, d.WavelengthMM)
	if setup.Index != s.setup.Index || setup.WavelengthMM != s.setup.WavelengthMM {
		for i := range s.stale {
			s.stale[i] = true
		}
	}
	if setup.Illumination != s.setup.Illumination || setup.Illumination != (Illumination{}) && setup.WavelengthMM != s.setup.WavelengthMM {
		s.forward.beam, s.backward.beam = nil, nil
	}
	window := d.pixelsOf(d.Output).Side()
	window += 2 * max(0, int(math.Ceil((setup.WindowMM/d.SamplingMM-float64(window))/2-1e-9)))
	if s.output == nil || s.output.Size() != window {
		s.output = newOutput(window, *d)
	}
	s.setHops(setup, window)
	s.setup, s.setup.Misalignment = setup, Misalignment{}
	return nil
}

// setHops describes both directions from A to B, so that they share every hop that they can.
func (s *Simulator) setHops(setup Setup, window int) {
	d, layers := &s.design, s.design.Layers.Count
	s.hops.wanted = s.hops.wanted[:0]
	for _, ends := range [...]struct {
		sizeA, sizeB     int
		centreA, centreB Point
	}{
		{s.input.Size(), window, Point{}, setup.ForwardOrigin},
		{window, s.input.Size(), setup.BackwardOrigin, Point{}},
	} {
		size, centre := ends.sizeA, ends.centreA
		for i, gap := range d.GapsMM {
			nextSize, next := ends.sizeB, ends.centreB
			if i < layers {
				nextSize, next = s.masks[i].Size(), Point{valueAt(setup.ShiftXMM, i), valueAt(setup.ShiftYMM, i)}
			}
			s.hops.wanted = append(s.hops.wanted, hopKey{size, nextSize, wave.Geometry{
				Wavelength: setup.WavelengthMM, Pitch: d.SamplingMM, Gap: gap + valueAt(setup.GapErrorMM, i),
				ShiftX: next.XMM - centre.XMM, ShiftY: next.YMM - centre.YMM,
			}})
			size, centre = nextSize, next
		}
	}
	hops := s.hops.assign()
	s.forward.stack = wave.Stack{Hops: hops[:layers+1], Masks: s.masks}
	s.backward.stack = wave.Stack{Hops: hops[layers+1:], Masks: s.masks}
}

// rate is the logarithm of a layer's transmission per mm of thickness.
func (s *Simulator) rate() complex128 {
	k := 2 * math.Pi / s.setup.WavelengthMM
	return complex(-k*s.design.Layers.Extinction, k*(s.setup.Index-1))
}

func (s *Simulator) path(d Direction) *path {
	switch d {
	case Forward:
		return &s.forward
	case Backward:
		return &s.backward
	}
	panic("design: unknown direction " + d)
}

// tiltXDeg is the beam's tilt in the design's coordinates, and its derivative with respect to the bench's.
func (s *Simulator) tiltXDeg(p *path) (tilt, sign float64) {
	if p.backward {
		return -s.setup.Illumination.TiltXDeg, -1
	}
	return s.setup.Illumination.TiltXDeg, 1
}

func (s *Simulator) beam(p *path) *Field {
	if p.beam == nil {
		p.beam = NewField(s.input.Size(), s.input.PitchMM)
		light := s.setup.Illumination
		tiltX, _ := s.tiltXDeg(p)
		columns := make([]complex128, p.beam.Size())
		for x := range columns {
			columns[x] = light.along(p.beam.PositionMM(x), tiltX, s.setup.WavelengthMM)
		}
		for y := range columns {
			row := light.along(p.beam.PositionMM(y), light.TiltYDeg, s.setup.WavelengthMM)
			for x, column := range columns {
				p.beam.Set(y, x, row*column)
			}
		}
	}
	return p.beam
}

// Light returns the field that leaves an object. It lasts until the next call that takes an object.
func (s *Simulator) Light(object *mat.Dense, d Direction) *Field {
	in, beam := s.design.Input, s.beam(s.path(d)).samples
	pixels := s.design.pixelsOf(in.Grid)
	narrow(s.object, object, 1-in.Background)
	if in.Encoding == EncodingPhase {
		s.input.samples.SetExp(pixels, s.object, 1i*math.Pi)
		s.input.samples.SetProduct(s.input.samples, beam)
		return s.input
	}
	for i := range s.object {
		s.object[i] += float32(in.Background)
	}
	s.input.samples.SetScaled(beam, pixels, s.object)
	return s.input
}

// Run propagates the light from an object through the stack.
func (s *Simulator) Run(object *mat.Dense, d Direction) *Output {
	return s.run(s.Light(object, d), d, false)
}

// Trace is Run, but keeps the field at every plane, for Field and for backpropagation.
func (s *Simulator) Trace(object *mat.Dense, d Direction) *Output {
	return s.TraceField(s.Light(object, d), d)
}

// TraceField is Trace for any complex field of the input plane's size.
func (s *Simulator) TraceField(input *Field, d Direction) *Output { return s.run(input, d, true) }

func (s *Simulator) run(input *Field, d Direction, keep bool) *Output {
	for i, stale := range s.stale {
		if stale {
			s.masks[i].SetExp(s.design.featurePixels(), s.thickness[i], s.rate())
			s.stale[i] = false
		}
	}
	p := s.path(d)
	s.pass.Run(p.stack, p.backward, s.output.samples, input.samples, keep)
	s.last = nil
	if keep {
		s.last = p
	}
	s.output.InputPower, s.output.imaged = input.Power(), false
	return s.output
}

func (s *Simulator) traced() *path {
	if s.last == nil {
		panic("design: the latest run was not a Trace")
	}
	return s.last
}

// Field returns a copy of the light that arrived at a plane in the latest Trace.
// Plane 0 is A, planes 1 to n are the layers and plane n+1 is B, whichever way the light went.
func (s *Simulator) Field(plane int) *Field {
	if p := s.traced(); p.backward && plane == 0 || !p.backward && plane == len(p.stack.Hops) {
		return s.output.Clone()
	}
	return &Field{s.design.SamplingMM, s.pass.Field(plane)}
}

// Absorbed is the power that a layer took from the light in the latest Trace.
func (s *Simulator) Absorbed(layer int) float64 {
	f := s.Field(layer + 1).samples
	arriving := f.Power()
	f.SetProduct(f, s.masks[layer])
	return max(0, arriving-f.Power())
}
