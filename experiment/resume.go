package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/script"
	"github.com/thzlab/thzlab/scan"
)

// ResumeRequest is what Resume continues.
type ResumeRequest struct {
	Dir    string // the experiment folder
	Script string // takes the place of the file that it was last run from
	Redo   []int  // scans to take again first, keeping the earlier attempts
}

// Resume replays an experiment's script against its journal, and carries on where that ends.
// It opens the bench and the lab that the experiment was started on, unless the options name others.
func Resume(ctx context.Context, request ResumeRequest, o thzlab.LabOptions) (*Result, error) {
	if o.Rehearse {
		return nil, errors.New("a rehearsal would add its readings to the run; rehearse the script from its start")
	}
	header, err := logbook.ReadHeader(request.Dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(header.Lab); o.Dir == "" && err == nil {
		o.Dir = header.Lab
	}
	if o.Bench == "" && o.Config == nil {
		if o.Config, err = ownBench(request.Dir, header); err != nil {
			return nil, err
		}
	}
	o.Resuming = request.Dir
	s := newSession(request.Dir, header, o)
	if err := s.journal.Open(s.dir); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.recall(request.Script), s.checkRedo(request.Redo)); err != nil {
		return nil, errors.Join(err, s.journal.Close())
	}
	return s.run(ctx, request.Redo)
}

// ownBench reads an experiment's copy of its bench config under the original's name, beside which its model may lie.
func ownBench(dir string, header logbook.Header) (*thzlab.BenchConfig, error) {
	text, err := safefile.ReadAtMost(filepath.Join(dir, scan.BenchFile), safefile.MaxSmallBytes)
	if err != nil {
		return nil, err
	}
	return thzlab.ParseBench(header.Bench, text)
}

// ErrTwoScripts is in the error of a Resume that cannot tell which of two files to run.
var ErrTwoScripts = errors.New("say which to use")

// recall compiles the script as it now is: the named one, the file that was last run, or failing those the folder's copy.
func (s *session) recall(named string) error {
	last, kept := s.journal.Source, filepath.Join(s.dir, logbook.ScriptFile)
	path := kept
	if named != "" {
		path = named
	} else if _, err := os.Stat(last.Path); err == nil {
		path = last.Path
		if text, err := safefile.ReadAtMost(kept, script.MaxBytes); err == nil && string(text) != last.Text && path != safefile.Absolute(kept) {
			return fmt.Errorf("%s has been edited, but the run was started from %s; %w", kept, path, ErrTwoScripts)
		}
	}
	text, err := safefile.ReadAtMost(path, script.MaxBytes)
	if err != nil {
		return err
	}
	s.source.Path = safefile.Absolute(path)
	return s.compile(path, text)
}

func (s *session) checkRedo(numbers []int) error {
	for _, number := range numbers {
		if _, err := s.current(scanRef(number)); err != nil {
			return fmt.Errorf("cannot redo it, as %w", err)
		}
	}
	return nil
}

// redo finishes a redo that was interrupted, and takes some scans again, before the script goes on.
func (s *session) redo(ctx context.Context, numbers []int) error {
	if begun := s.journal.Redo; begun != nil {
		numbers = slices.DeleteFunc(slices.Clone(numbers), func(n int) bool { return s.journal.Current(n) == begun.Replaces })
		numbers = slices.Insert(numbers, 0, begun.Replaces)
	}
	if len(numbers) == 0 {
		return nil
	}
	if err := s.program.Replay(ctx, &s.journal); err != nil {
		return err
	}
	if err := s.begin(ctx, true); err != nil {
		return err
	}
	for _, number := range numbers {
		if err := (scanner{s.rig}).redoScan(ctx, s.journal.Current(number)); err != nil {
			return err
		}
	}
	return s.rig.restoreSettings(ctx)
}
