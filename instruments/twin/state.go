package twin

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/sim"
	"github.com/thzlab/thzlab/internal/safefile"
)

// state is what outlasts a command.
type state struct {
	Elapsed       time.Duration    `json:"elapsed_ns"`
	Motors        []sim.MotorState `json:"motors"`
	Mount         parts            `json:"-"`
	AttenuationDB float64          `json:"attenuation_db"`
	Blocked       bool             `json:"blocked"`
	// What the operator has set by hand: the probe's distance from the design's plane, and a frequency other than the config's.
	ZMM      float64 `json:"z_mm,omitempty"`
	TunedGHz float64 `json:"tuned_ghz,omitempty"`
}

// parts is a Mount whose files are encoded too.
type parts struct {
	instruments.Mount
	EncodedModel  []byte `json:"model_file,omitempty"`
	EncodedObject []byte `json:"object_file,omitempty"`
}

func pack(m instruments.Mount) parts { return parts{m, m.ModelFile, m.ObjectFile} }

func (p parts) unpack() instruments.Mount {
	p.ModelFile, p.ObjectFile = p.EncodedModel, p.EncodedObject
	return p.Mount
}

// StateDir is the folder, within a lab folder, for the twin of a bench. Twins that differ only in their stack,
// source or faults are the same bench.
func StateDir(lab string, config bench.Config, settings Settings) string {
	stages := config.Stages
	return filepath.Join(lab, "twin", fmt.Sprintf("%05d-%08x", settings.serial(), crc32.ChecksumIEEE(fmt.Append(nil, stages.Controller, stages.Axes()))))
}

// The mount has a file of its own, as it is large and seldom changes.
const (
	stateFile = "state.json"
	mountFile = "mount.json"
)

func (t *Twin) load() error {
	if t.dir == "" {
		return nil
	}
	if err := os.MkdirAll(t.dir, 0o777); err != nil {
		return fmt.Errorf("cannot keep the twin's state (%w); use a writable lab folder", err)
	}
	t.lock = flock.New(filepath.Join(t.dir, "lock"))
	if locked, err := t.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("the twin in %s is in use by another process; wait for it, or use another lab folder", t.dir)
	}
	for name, into := range map[string]any{stateFile: &t.state, mountFile: &t.state.Mount} {
		data, err := safefile.Read(filepath.Join(t.dir, name))
		if err == nil {
			err = json.Unmarshal(data, into)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(fmt.Errorf("the twin's state is damaged (%w); delete %s to start it afresh", err, t.dir), t.lock.Unlock())
		}
	}
	return nil
}

// saveIfDue bounds what a kill takes from the twin: a moment's time and motion, but never a homing.
func (t *Twin) saveIfDue() {
	sameHoming := func(saved sim.MotorState, now *sim.Motor) bool { return saved.Homed == now.Homed }
	if !slices.EqualFunc(t.state.Motors, t.Motors, sameHoming) || time.Since(t.savedAt) > 250*time.Millisecond {
		t.save()
	}
}

func (t *Twin) save() {
	t.state.Elapsed, t.state.Motors = t.Elapsed(), t.MotorStates()
	t.write(stateFile, t.state)
	t.savedAt = time.Now()
}

func (t *Twin) write(name string, content any) {
	if t.dir == "" {
		return
	}
	data, err := json.Marshal(content)
	if err == nil {
		err = safefile.Replace(filepath.Join(t.dir, name), safefile.Bytes(data))
	}
	t.saveErr = err
}

// Close lets the last commands arrive, saves the state and frees the twin.
func (t *Twin) Close() error {
	if t.dir == "" {
		return nil
	}
	t.Advance(t.Elapsed() + 200*time.Millisecond)
	t.save()
	return errors.Join(t.saveErr, t.lock.Unlock())
}
