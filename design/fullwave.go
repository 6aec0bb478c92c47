package design

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/wave"
)

var errFullWave = errors.New("full-wave layers take seconds for each image and have no gradients, so they serve only to simulate and to score")

// Simulate propagates the light from one object on the CPU, under any layer model.
func Simulate(ctx context.Context, m *Model, setup Setup, object *mat.Dense, d Direction) (*Output, error) {
	s, err := newSimulator(m, setup, newHopPool())
	if err != nil {
		return nil, err
	}
	defer s.close()
	return s.simulate(countingLayers(ctx, m, 1), object, d, false)
}

// solverOf keeps the last layer's solver if that suits, as its tables take as long to make as several rounds.
func (s *Simulator) solverOf(layer int) (_ *wave.FullWave, err error) {
	if part := s.partOf(&s.layers[layer]); s.solver == nil || s.solver.Part != part {
		s.close()
		if s.solver, err = wave.NewFullWave(part, MaxBytes); err != nil {
			return nil, err
		}
	}
	s.solver.Device = s.hardware.device
	return s.solver, nil
}

func (s *Simulator) close() {
	if s.solver != nil {
		s.solver.Close()
		s.solver = nil
	}
}

// simulate is Run or, with keep, Trace. Without keep it takes any layer model.
func (s *Simulator) simulate(ctx context.Context, object *mat.Dense, d Direction, keep bool) (*Output, error) {
	if s.design.Layers.Model != FullWave {
		return s.run(s.Light(object, d), d, keep), context.Cause(ctx)
	}
	if keep {
		return nil, errFullWave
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
		solver, err := s.solverOf(i)
		if err != nil {
			return nil, err
		}
		hop(before, wave.Polarized{wave.NewField(solver.Features.Side()), wave.NewField(solver.Features.Side())})
		if err := solver.Cross(ctx, light, s.layers[i].heightsMM, p.backward); err != nil {
			return nil, err
		}
		if solved, ok := ctx.Value(solvedKey{}).(func()); ok {
			solved()
		}
	}
	last := len(s.layers)
	if p.backward {
		last = 0
	}
	hop(last, wave.Polarized{s.output.samples, nil})
	return s.output, nil
}

type (
	progressKey struct{}
	solvedKey   struct{}
)

// WithFullWaveProgress returns a context under which each full-wave Survey tells how many of its layers it has solved, starting with 0.
func WithFullWaveProgress(ctx context.Context, progress func(done, total int)) context.Context {
	return context.WithValue(ctx, progressKey{}, progress)
}

// countingLayers returns the context for the full-wave simulation of so many objects. That has one worker, so it needs no lock.
func countingLayers(ctx context.Context, m *Model, objects int) context.Context {
	tell, _ := ctx.Value(progressKey{}).(func(done, total int))
	if tell == nil || m.Design.Layers.Model != FullWave {
		return ctx
	}
	done, total := 0, objects*m.Design.Layers.Count
	tell(done, total)
	return context.WithValue(ctx, solvedKey{}, func() {
		done++
		tell(done, total)
	})
}
