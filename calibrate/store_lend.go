package calibrate

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// IncludeRun has the calibrations and axes that an experiment has made or used count as the lab's, so that it goes on alike
// wherever it has been copied to. origin gives the frame that the bench config had when a scan was taken.
func (s *Store) IncludeRun(run string, simulated bool, origin func(*scan.Folder) (instruments.Frame, error)) error {
	entries, err := os.ReadDir(run)
	for _, entry := range entries {
		if dir := filepath.Join(run, entry.Name()); err == nil && scan.IsFolder(dir) {
			err = s.includeScan(dir, origin)
		} else if err == nil && entry.IsDir() {
			err = s.includeWork(dir, simulated)
		}
	}
	return err
}

func (s *Store) includeScan(dir string, origin func(*scan.Folder) (instruments.Frame, error)) error {
	folder, err := scan.Open(dir)
	if err != nil {
		return err
	}
	h := folder.Header
	used := Alignment{Created: h.Created, Simulated: h.Simulated, Direction: h.Direction, Instruments: h.Instruments, Axis: Axis{Frame: h.Frame}}
	if used.Configured, err = origin(folder); err != nil {
		return err
	}
	s.lentFrames = append(s.lentFrames, datedFrame{used, h.FrameSource})
	cal, err := Of(folder)
	if cal != nil {
		s.lentCalibrations = append(s.lentCalibrations, cal)
	}
	return err
}

// includeWork takes what a finished calibration or alignment has left in its work folder.
func (s *Store) includeWork(dir string, simulated bool) error {
	draft, err := LoadDraft(filepath.Join(dir, DraftFile))
	if err != nil {
		return err
	}
	if draft.Finished {
		draft.Simulated = simulated // which a draft does not record
		s.lentCalibrations = append(s.lentCalibrations, &draft.Calibration)
	}
	a, err := LoadAlignment(filepath.Join(dir, AlignmentFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		s.lentFrames = append(s.lentFrames, frameOf(a))
	}
	return err
}

// StandIn is a store in a scratch folder, for a rehearsal on a twin. It accepts, refuses and checks calibrations as this store would:
// for each of those that are of a twin or, if ofTwin is false, of real instruments, it holds twin's curve under that one's conditions.
func (s *Store) StandIn(scratch string, twin *Calibration, ofTwin bool) (*Store, error) {
	all, err := s.Calibrations()
	standIn := NewStore(scratch)
	for _, kept := range all {
		if kept.Simulated != ofTwin {
			continue
		}
		cal := *twin
		cal.ID, cal.Created, cal.LockIn, cal.FrequencyGHz = kept.ID, kept.Created, kept.LockIn, kept.FrequencyGHz
		// A rehearsal cannot know the instruments' serial numbers, only whether they are the same in number.
		if (kept.Instruments.Source == "") != (cal.Instruments.Source == "") || (kept.Instruments.Oscillator == "") != (cal.Instruments.Oscillator == "") {
			cal.Instruments.Source, cal.Instruments.Oscillator = kept.Instruments.Source, kept.Instruments.Oscillator
		}
		if !s.Stale(kept) {
			standIn.checked[cal.ID] = time.Now()
		}
		standIn.lentCalibrations = append(standIn.lentCalibrations, &cal)
	}
	return standIn, err
}
