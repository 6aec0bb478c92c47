package design

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/wave"
)

// Simulate propagates the light from one object, under any layer model.
func Simulate(ctx context.Context, m *Model, setup Setup, object *mat.Dense, d Direction) (output *Output, err error) {
	err = Survey{Model: m, Setup: setup, Direction: d, Count: 1, Start: func() (func(int) *mat.Dense, func(int, *mat.Dense, *Output)) {
		return func(int) *mat.Dense { return object }, func(_ int, _ *mat.Dense, out *Output) { output = out }
	}}.Run(ctx)
	return output, err
}

// simulate is Run for any layer model. A full-wave one calls solved after each layer.
func (s *Simulator) simulate(ctx context.Context, object *mat.Dense, d Direction, solved func()) (*Output, error) {
	if s.design.Layers.Model != FullWave {
		return s.Run(object, d), nil
	}
	p, input := s.path(d), s.Light(object, d)
	s.output.InputPower, s.output.imaged = input.Power(), false
	// The detector reads the source's polarization. Reflections between layers are left out.
	light := wave.Polarized{input.samples, wave.NewField(input.Size())}
	hop := func(i int, into wave.Polarized) {
		for c, field := range into {
			if field != nil {
				s.pass.Run(wave.Stack{Hops: p.stack.Hops[i : i+1]}, p.backward, field, light[c], false)
			}
		}
		light = into
	}
	for met := range s.layers {
		i, before := met, met
		if p.backward {
			i, before = len(s.layers)-1-met, len(s.layers)-met
		}
		part := s.partOf(&s.layers[i])
		solver, err := wave.NewFullWave(part, MaxBytes)
		if err != nil {
			return nil, err
		}
		hop(before, wave.Polarized{wave.NewField(part.Features.Side()), wave.NewField(part.Features.Side())})
		if err := solver.Cross(ctx, light, s.layers[i].heightsMM, p.backward); err != nil {
			return nil, err
		}
		solved()
	}
	last := len(s.layers)
	if p.backward {
		last = 0
	}
	hop(last, wave.Polarized{s.output.samples, nil})
	return s.output, nil
}

type progressKey struct{}

// WithFullWaveProgress returns a context under which each full-wave Survey tells how many of its layers it has solved, starting with 0.
func WithFullWaveProgress(ctx context.Context, progress func(done, total int)) context.Context {
	return context.WithValue(ctx, progressKey{}, progress)
}

// progress returns the function to call after each solved layer. Full-wave surveys have one worker, so it needs no lock.
func (s Survey) progress(ctx context.Context) (solved func()) {
	tell, _ := ctx.Value(progressKey{}).(func(done, total int))
	if tell == nil || s.Model.Design.Layers.Model != FullWave {
		return func() {}
	}
	done, total := 0, s.Count*s.Model.Design.Layers.Count
	tell(done, total)
	return func() {
		done++
		tell(done, total)
	}
}
