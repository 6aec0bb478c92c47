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
	design        Design
	setup         Setup // with its defaults filled in, and with its own copy of the errors
	layers        []layer
	baseMM, topMM float64 // of the layers' slices
	pool          *hopPool
	wanted        []wave.HopKey
	hops          []*wave.Hop // those that it holds
	forward       path
	backward      path
	last          *path // of the latest run
	pass          wave.Pass
	input         *Field
	object        []float32
	output        *Output
	slopes        map[*wave.Hop]*wave.Slopes
	hardware      Hardware       // for the full-wave solver
	solver        *wave.FullWave // of the latest layer
}

// A path is what differs between the two directions.
type path struct {
	backward bool
	stack    wave.Stack
	// These are nil until they are needed.
	factors []complex128
	beam    *Field
}

// NewSimulator prepares a thin or solid model for a setup.
func NewSimulator(m *Model, setup Setup) (*Simulator, error) {
	if m.Design.Layers.Model == FullWave {
		return nil, errFullWave
	}
	return newSimulator(m, setup, newHopPool())
}

func newSimulator(m *Model, setup Setup, pool *hopPool) (*Simulator, error) {
	if err := cmp.Or(m.Design.Check(), m.Check()); err != nil {
		return nil, err
	}
	d := m.Design
	s := &Simulator{
		design: d, pool: pool, setup: Setup{Misalignment: Aligned(d)}, backward: path{backward: true}, slopes: map[*wave.Hop]*wave.Slopes{},
		input:  NewField(d.pixelsOf(d.Input.Grid).Side(), d.SamplingMM),
		object: make([]float32, d.Input.Pixels*d.Input.Pixels),
	}
	s.layers, s.baseMM, s.topMM = newLayers(m)
	for i := range s.layers {
		s.place(&s.layers[i])
		s.forward.stack.Layers = append(s.forward.stack.Layers, s.layers[i].Layer)
	}
	s.backward.stack.Layers = s.forward.stack.Layers
	err := s.Set(setup)
	if err == nil && d.Layers.Model == FullWave { // to refuse at once what would not fit
		_, err = s.solverOf(0)
	}
	return s, err
}

// Design returns the design that is simulated.
func (s *Simulator) Design() Design { return s.design }

// SetThickness replaces one layer, counted from 0, by a copy of another of the same size.
func (s *Simulator) SetThickness(layer int, thicknessMM *mat.Dense) {
	narrow(s.layers[layer].heightsMM, thicknessMM, 1)
	s.ShareThickness(layer, s.layers[layer].heightsMM)
}

// ShareThickness makes one layer follow the caller's row-major array. Call it again after each change to the array.
func (s *Simulator) ShareThickness(layer int, thicknessMM []float32) {
	l := &s.layers[layer]
	l.heightsMM, l.stale = thicknessMM, true
	s.place(l)
	s.setHops()
}

// Set changes the setup. Only the gaps and layers that it affects are computed again, and only when they are next used.
func (s *Simulator) Set(setup Setup) error {
	d := &s.design
	if err := setup.Check(d); err != nil {
		return err
	}
	setup.Index, setup.WavelengthMM = cmp.Or(setup.Index, d.Layers.Index), cmp.Or(setup.WavelengthMM, d.WavelengthMM)
	setup.Extinction = cmp.Or(setup.Extinction, d.Layers.Extinction)
	if setup.Index != s.setup.Index || setup.Extinction != s.setup.Extinction || setup.WavelengthMM != s.setup.WavelengthMM {
		for i := range s.layers {
			s.layers[i].stale = true
		}
	}
	if setup.Illumination != s.setup.Illumination || setup.Illumination != (Illumination{}) && setup.WavelengthMM != s.setup.WavelengthMM {
		s.forward.beam, s.backward.beam, s.forward.factors, s.backward.factors = nil, nil, nil, nil
	}
	window := d.pixelsOf(d.Output).Side()
	window += 2 * max(0, int(math.Ceil((setup.WindowMM/d.SamplingMM-float64(window))/2-1e-9)))
	if s.output == nil || s.output.Size() != window {
		s.output = newOutput(window, *d)
	}
	s.setup.copyFrom(setup.Misalignment)
	setup.Misalignment = s.setup.Misalignment
	s.setup = setup
	s.setHops()
	return nil
}

// setHops describes both directions from A to B, so that they share every hop that they can.
func (s *Simulator) setHops() {
	d, setup, layers, window := &s.design, &s.setup, len(s.layers), s.output.Size()
	s.wanted = s.wanted[:0]
	for _, ends := range [...]struct {
		sizeA, sizeB     int
		centreA, centreB Point
		backward         bool
	}{
		{s.input.Size(), window, Point{}, setup.ForwardOrigin, false},
		{window, s.input.Size(), setup.BackwardOrigin, Point{}, true},
	} {
		size, centre, lead, part := ends.sizeA, ends.centreA, 0.0, wave.Part{}
		for i, gap := range d.GapsMM {
			nextSize, next, nextLead, nextPart := ends.sizeB, ends.centreB, 0.0, wave.Part{}
			if i < layers {
				nextSize, next, nextLead = d.featurePixels().Side(), d.centre(i, setup.Misalignment), s.layers[i].leadMM
				if d.Layers.Model != Thin && d.Layers.Model != FullWave {
					nextPart = s.partOf(&s.layers[i])
				}
			}
			s.wanted = append(s.wanted, wave.HopKey{In: size, Out: nextSize, Geometry: wave.Geometry{
				Wavelength: setup.WavelengthMM, Pitch: d.SamplingMM, Gap: max(0, gap+setup.GapErrorMM[i]+nextLead-lead),
				ShiftX: next.XMM - centre.XMM, ShiftY: next.YMM - centre.YMM, Faces: wave.FacesOf(part, nextPart, ends.backward),
			}})
			size, centre, lead, part = nextSize, next, nextLead, nextPart
		}
	}
	s.hops = s.pool.exchange(s.hops, s.wanted)
	s.forward.stack.Hops, s.backward.stack.Hops = s.hops[:layers+1], s.hops[layers+1:]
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

// beamFactors gives the beam's factor for each column of the input plane, and then for each row.
func (s *Simulator) beamFactors(p *path) []complex128 {
	if p.factors == nil {
		light, n := s.setup.Illumination, s.input.Size()
		tiltX, _ := s.tiltXDeg(p)
		for _, tilt := range [...]float64{tiltX, light.TiltYDeg} {
			for i := range n {
				p.factors = append(p.factors, light.along(s.input.PositionMM(i), tilt, s.setup.WavelengthMM))
			}
		}
	}
	return p.factors
}

func (s *Simulator) beam(p *path) *Field {
	if n := s.input.Size(); p.beam == nil {
		p.beam = NewField(n, s.input.PitchMM)
		factors := s.beamFactors(p)
		for y, row := range factors[n:] {
			for x, column := range factors[:n] {
				p.beam.Set(y, x, row*column)
			}
		}
	}
	return p.beam
}

// encode gives each of an object's pixels its amplitude or, in half turns, its phase.
func (in Input) encode(values []float32, object *mat.Dense) {
	narrow(values, object, 1-in.Background)
	for i := 0; in.Encoding != EncodingPhase && in.Background != 0 && i < len(values); i++ {
		values[i] += float32(in.Background)
	}
}

// Light returns the field that leaves an object. It lasts until the next call that takes an object.
func (s *Simulator) Light(object *mat.Dense, d Direction) *Field {
	in, beam := s.design.Input, s.beam(s.path(d)).samples
	pixels := s.design.pixelsOf(in.Grid)
	if in.encode(s.object, object); in.Encoding == EncodingPhase {
		s.input.samples.SetExp(pixels, s.object, 1i*math.Pi)
		s.input.samples.SetProduct(s.input.samples, beam)
	} else {
		s.input.samples.SetScaled(beam, pixels, s.object)
	}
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
	s.shape()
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

// Absorbed is the power that a layer took from the light in the latest Trace. For a solid layer that includes what it reflected.
func (s *Simulator) Absorbed(layer int) float64 {
	return max(0, s.Field(layer+1).Power()-s.pass.PowerLeaving(layer+1))
}
