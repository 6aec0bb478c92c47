package train

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"testing"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/imager"
	"github.com/thzlab/thzlab/internal/opencl/opencltest"
)

func TestDevicesTrainAlikeAndShareCheckpoints(t *testing.T) {
	opencltest.Device(t)
	o := options("vaccination.lateral_mm=0.1", "vaccination.axial_mm=0.3", "training.wavelengths=[1,1.02]", "training.samples=960")
	// train changes to the next device after each 320 samples.
	train := func(devices ...design.Device) imager.Performance {
		o.Checkpoint = filepath.Join(t.TempDir(), "checkpoint")
		for i := 0; ; i++ {
			ctx, _ := design.WithDevice(t.Context(), devices[i])
			ctx, cancel := context.WithCancel(ctx)
			o.Progress = func(samples int) {
				if samples == 320*(i+1) && i+1 < len(devices) {
					cancel()
				}
			}
			result, err := Run(ctx, o)
			if cancel(); errors.Is(err, context.Canceled) {
				continue
			}
			if must(result, err).ResumedAt != 320*i {
				t.Errorf("%v resumed at %d", devices, result.ResumedAt)
			}
			return must(imager.Test{Model: result.Model, Set: testSet()}.Score(t.Context(), imager.Channels(o.Design)[0]))
		}
	}
	want := train(design.CPU)
	for _, devices := range [][]design.Device{{design.OpenCL}, {design.CPU, design.OpenCL, design.CPU}} {
		got := train(devices...)
		t.Logf("%v: PCC %.4f and suppression %.3f; on the CPU %.4f and %.3f", devices, got.Forward.PCC, got.Suppression, want.Forward.PCC, want.Suppression)
		if got.Forward.PCC < 0.8 || math.Abs(got.Forward.PCC-want.Forward.PCC) > 0.01 || math.Abs(got.Suppression/want.Suppression-1) > 0.1 {
			t.Fail()
		}
	}
}
