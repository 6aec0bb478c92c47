package calibrate

import (
	"context"
	"slices"

	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/scan"
)

// Acquire is scan.Acquire, with what the folder's calibration knows about the detector and the open beam.
func Acquire(ctx context.Context, b *bench.Bench, folder *scan.Folder, options scan.Options) (scan.Status, error) {
	c, err := Of(folder)
	if err != nil {
		return scan.Status{}, err
	}
	if h := folder.Header; c != nil {
		options.Response = c.response(h.LockIn)
		// Only a monitor tells how a synthesizer's power compares with that at the calibration.
		sameSource := h.FrequencyGHz == c.FrequencyGHz && (h.SourceDBm == nil || h.LockIn.MonitorInput != 0)
		if i := slices.IndexFunc(c.Steps, func(s Step) bool { return s.MarkedDB == h.AttenuationDB }); i >= 0 && sameSource {
			options.OpenBeam = c.Steps[i].Average
		}
	}
	return scan.Acquire(ctx, b, folder, options)
}
