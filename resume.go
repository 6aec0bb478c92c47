package thzlab

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/scan"
)

// openUnfinished opens a scan folder to resume. For one that is complete, it returns the result too.
func openUnfinished(dir string) (*scan.Folder, *ScanResult, error) {
	folder, err := scan.Open(dir)
	if err != nil {
		return nil, nil, err
	}
	if folder.Running() {
		return nil, nil, fmt.Errorf("%s is in use by another process; wait for it or stop it", dir)
	}
	status, err := folder.Status()
	if err != nil || !status.Complete {
		return folder, nil, err
	}
	result, err := scanResult(folder, status, 0)
	return folder, result, err
}

// Resume continues a scan at its next point or row, once the instruments have proved to be the same ones and have been
// set as they were. For a scan that is complete it only returns the result.
func (l *Lab) Resume(ctx context.Context, dir string) (*ScanResult, error) {
	folder, done, err := openUnfinished(dir)
	if done != nil || err != nil {
		return done, err
	}
	h := folder.Header
	switch identity := l.bench.Identity(); {
	case l.options.Rehearse && h.Lab != safefile.Absolute(l.options.Dir): // it may go on with a scan of its own
		return nil, fmt.Errorf("a rehearsal would add its readings to %s; rehearse a new scan instead", dir)
	case h.Instruments != identity:
		return nil, fmt.Errorf("%s was started with %v, not %v; connect those instruments, or start a new scan", dir, h.Instruments, identity)
	case cmp.Or(h.Response, instruments.Logarithmic) != l.config.Receiver.Response:
		return nil, fmt.Errorf("%s was started with another receiver.response; use the config that it was started with", dir)
	case h.AttenuationDB != l.config.Receiver.AttenuationDB:
		return nil, fmt.Errorf("%s was started at %g dB of attenuation; set receiver.attenuation_db to that", dir, h.AttenuationDB)
	case h.Fly.SpeedMMS > l.config.Stages.SpeedMMS || h.Fly.AccelerationMMS2 > l.config.Stages.AccelerationMMS2:
		return nil, fmt.Errorf("%s sweeps faster than this bench config allows; use the config that it was started with, or start a new scan", dir)
	}
	if err := scan.CheckPath(l.config.Stages, h); err != nil {
		return nil, err
	}
	if err := l.SetLockIn(ctx, h.LockIn); err != nil {
		return nil, err
	}
	if err := l.SetSource(ctx, h.FrequencyGHz, h.SourceDBm); err != nil {
		return nil, err
	}
	return l.acquire(ctx, folder)
}

// ResumeScan opens the bench and the lab that a scan was started on, unless the options name others, and resumes it.
func ResumeScan(ctx context.Context, dir string, o LabOptions) (*ScanResult, error) {
	folder, done, err := openUnfinished(dir)
	if done != nil || err != nil {
		return done, err
	}
	if o.Bench == "" && o.Config == nil {
		o.Bench = folder.Path(scan.BenchFile)
	}
	if _, err := os.Stat(folder.Header.Lab); o.Dir == "" && err == nil {
		o.Dir = folder.Header.Lab
	}
	return WithLab(ctx, o, func(l *Lab) (*ScanResult, error) { return l.Resume(ctx, dir) })
}
