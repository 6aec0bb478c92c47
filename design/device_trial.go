package design

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/opencl"
	"github.com/thzlab/thzlab/internal/wave"
)

// findGPU returns nil if there is none. Tests replace it.
var findGPU = func() *opencl.Device {
	if device, err := opencl.Best(); err == nil && device.GPU {
		return device
	}
	return nil
}

const (
	// Starting a GPU and compiling for it take a few seconds, which a shorter job than this cannot win back.
	worthTrying = 6 * time.Second
	// A GPU has to be this much faster in the trial, and to agree with the CPU to this share.
	leastGain, mostDisagreement = 1.25, 1e-3
)

// fastest returns the CPU unless a GPU wins a trial. So no fault of a driver, and no lack of memory, stops a job before it starts.
func (w Workload) fastest(ctx context.Context) Hardware {
	if w.estimate() < worthTrying {
		return Hardware{}
	}
	gpu := Hardware{findGPU()}
	if gpu.device == nil {
		return Hardware{}
	}
	got, gpuTime, err := w.try(ctx, gpu)
	if err != nil {
		return Hardware{}
	}
	want, cpuTime, err := w.try(ctx, Hardware{})
	if err != nil || !wins(got, want, gpuTime, cpuTime) {
		return Hardware{}
	}
	return gpu
}

// wins takes the results of a trial, kind by kind.
func wins(got, want [][]float64, gpuTime, cpuTime time.Duration) bool {
	return cpuTime.Seconds() > leastGain*gpuTime.Seconds() && slices.EqualFunc(got, want, func(got, want []float64) bool {
		return len(got) == len(want) && floats.Distance(got, want, 2) <= mostDisagreement*floats.Norm(want, 2)
	})
}

// estimate is the job's time on the CPU, to a factor of two or three.
func (w Workload) estimate() time.Duration {
	const secondsPerSample, fullWaveHops = 6e-9, 20_000 // of a plane, in a hop; and the hops that a full-wave layer costs
	d := w.Model.Design
	hops, cores := float64(len(d.GapsMM)), min(d.Workers(), w.AtOnce)
	switch cells, slices := d.SolidResolution(); d.Layers.Model {
	case FullWave:
		hops, cores = fullWaveHops*float64(d.Layers.Count), runtime.GOMAXPROCS(0)
	case Solid:
		hops += float64(d.Layers.Count*slices) * math.Pow(float64(cells)/float64(d.featurePixels().Samples), 2) / 2
	}
	hops *= map[Slopes]float64{NoSlopes: 1, ThicknessSlopes: 2, SetupSlopes: 8}[w.Slopes]
	samples := math.Pow(max(d.Layers.SideMM(), d.Input.SideMM(), d.Output.SideMM())/d.SamplingMM, 2)
	return time.Duration(min(float64(w.Passes)*hops*samples*secondsPerSample/float64(cores), 1e9) * float64(time.Second))
}

// try does a little of the job twice, and returns the results and the time of the second, which has nothing to compile or allocate.
func (w Workload) try(ctx context.Context, h Hardware) (results [][]float64, took time.Duration, err error) {
	start := w.startPasses
	if w.Model.Design.Layers.Model == FullWave {
		start = w.startRounds
	}
	once, stop, err := start(ctx, h)
	if err != nil {
		return nil, 0, err
	}
	defer stop()
	if _, err := once(); err != nil {
		return nil, 0, err
	}
	began := time.Now()
	results, err = once()
	return results, time.Since(began), err
}

func (w Workload) trialObject() *mat.Dense {
	n, rng := w.Model.Design.Input.Pixels, rand.New(rand.NewPCG(1, 2))
	object := mat.NewDense(n, n, nil)
	object.Apply(func(int, int, float64) float64 { return rng.Float64() }, object)
	return object
}

// startPasses prepares one batch, whose loss is half the sum of the squared pixels.
func (w Workload) startPasses(ctx context.Context, h Hardware) (once func() ([][]float64, error), stop func(), err error) {
	const mostPasses = 128
	queues := make([]Queue, min(w.Model.Design.Workers(), w.AtOnce, mostPasses))
	engine, err := h.NewEngine(w.Model, len(queues))
	if err != nil {
		return nil, nil, err
	}
	d, object, rng := w.Model.Design, w.trialObject(), rand.New(rand.NewPCG(3, 4))
	return func() ([][]float64, error) {
		results, count := make([][]float64, 3), min(w.AtOnce, mostPasses)
		clear(queues)
		setup := &w.Setup
		for i := range count {
			if w.Slopes == ThicknessSlopes && i%d.Training.Group == 0 { // as in training
				setup = w.Setup.withErrors(d, d.Vaccination, rng)
			}
			q := &queues[i*len(queues)/count]
			q.Passes, q.Gradient = append(q.Passes, Pass{Setup: setup, Object: object, Direction: []Direction{Forward, Backward}[i%2]}), new(Gradient)
		}
		g := queues[0].Gradient
		err := engine.Run(ctx, queues, w.Slopes, func(queue, _ int, readings *mat.Dense) (*mat.Dense, error) {
			if queue == 0 {
				results[0] = append(results[0], readings.RawMatrix().Data...)
			}
			return readings, nil
		})
		if err != nil {
			return nil, err
		}
		sums, err := engine.DrainThickness()
		results[1] = make([]float64, len(w.Model.ThicknessMM[0].RawMatrix().Data))
		for _, sum := range sums {
			for i, slope := range sum[0] {
				results[1][i] += float64(slope)
			}
		}
		results[2] = slices.Concat(g.ShiftXMM, g.GapErrorMM, []float64{g.Index})
		return results, err
	}, engine.Close, nil
}

// startRounds prepares a few rounds of the first layer's full-wave solution.
func (w Workload) startRounds(ctx context.Context, h Hardware) (once func() ([][]float64, error), stop func(), err error) {
	const rounds = 4
	s, err := newSimulator(w.Model, w.Setup, newHopPool())
	if err != nil {
		return nil, nil, err
	}
	s.hardware = h
	return func() ([][]float64, error) {
		solver, err := s.solverOf(0)
		if err != nil {
			return nil, err
		}
		lit := NewField(solver.Features.Side(), s.design.SamplingMM)
		lit.Set(lit.Size()/2, lit.Size()/2, 1)
		_, err = solver.Try(ctx, wave.Polarized{lit.samples, wave.NewField(lit.Size())}, s.layers[0].heightsMM, false, rounds)
		return [][]float64{lit.Intensity().RawMatrix().Data}, err
	}, s.close, nil
}
