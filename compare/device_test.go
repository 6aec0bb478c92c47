package compare

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/opencl/opencltest"
)

func TestADeviceGivesTheCPUsEnvelopeAndFit(t *testing.T) {
	opencltest.Device(t)
	b := smallBench(t, 11)
	b.stack.ShiftXMM[1], b.stack.GapErrorMM[2] = -0.6, 1.1
	views := must(newViews(b.model.Design, b.scans()[:2]))
	var pixels [][]float64
	var states []state
	for _, device := range []design.Device{design.CPU, design.OpenCL} {
		ctx, _ := design.WithDevice(t.Context(), device)
		stacks := must(envelope(ctx, b.model, views, Options{Stacks: 5, Tolerance: Tolerance(b.model.Design)}))
		s := must(newSearch(b.model, Tolerance(b.model.Design), views))
		s.hardware = must(design.Choose(ctx, design.Workload{}))
		pixels, states = append(pixels, stacks[1].RawMatrix().Data), append(states, must(s.attemptAll(ctx, []hypothesis{s.asDeclared(0)}))[0].state)
	}
	if e := floats.Distance(pixels[0], pixels[1], 2) / floats.Norm(pixels[0], 2); !(e < 1e-4) {
		t.Errorf("the envelopes differ by %.2g", e)
	}
	if shift := states[1].misalignment().ShiftXMM[1]; !floats.EqualApprox(states[0], states[1], 0.01) || shift > -0.55 {
		t.Errorf("the CPU fits %.3f, and the device %.3f", states[0], states[1])
	}
}
