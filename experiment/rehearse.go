package experiment

import (
	"context"
	"os"
	"path/filepath"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/script"
)

// Forecast rehearses, from its start, the script of an experiment that has begun, with that one's bench and settings. It changes nothing.
func Forecast(ctx context.Context, dir string) (*Result, error) {
	header, err := logbook.ReadHeader(dir)
	if err != nil {
		return nil, err
	}
	config, err := ownBench(dir, header)
	if err != nil {
		return nil, err
	}
	text, err := safefile.ReadAtMost(filepath.Join(dir, logbook.ScriptFile), script.MaxBytes)
	if err != nil {
		return nil, err
	}
	s := newSession("", header, thzlab.LabOptions{Dir: header.Lab, Config: config, Rehearse: true})
	if err := s.compile(header.Script, text); err != nil {
		return nil, err
	}
	return s.rehearse(ctx)
}

// rehearse runs into a folder that it then removes.
func (s *session) rehearse(ctx context.Context) (*Result, error) {
	scratch, err := os.MkdirTemp("", "thzlab-dry-run-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	s.dir, s.isNew, s.journal.Scratch = filepath.Join(scratch, "run"), true, true
	return s.run(ctx, nil)
}
