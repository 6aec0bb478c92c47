package twin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/sim"
	"github.com/thzlab/thzlab/internal/safefile"
)

// Options describes a twin.
type Options struct {
	Bench        bench.Config // its ports, stages and origins
	Probe        design.Probe
	Illumination design.Illumination
	Settings     Settings
	// Dir, if not empty, keeps the twin's state between commands, and other processes off it.
	Dir string
}

// Twin is a whole simulated bench: the Clock, the Dialer and the Operator of whoever owns it.
type Twin struct {
	*sim.Rig
	config       bench.Config
	settings     Settings
	probe        design.Probe
	reader       design.Reader
	illumination design.Illumination

	state        state
	scene        *scene
	receiverGain float64

	dir     string
	lock    *flock.Flock
	savedAt time.Time
	saveErr error
}

// state is what outlasts a command.
type state struct {
	Elapsed       time.Duration      `json:"elapsed_ns"`
	Motors        *[2]sim.MotorState `json:"motors"`
	Mount         parts              `json:"-"`
	AttenuationDB float64            `json:"attenuation_db"`
	Blocked       bool               `json:"blocked"`
}

// parts is a Mount whose files are encoded too.
type parts struct {
	instruments.Mount
	Model  []byte `json:"model_file,omitempty"`
	Object []byte `json:"object_file,omitempty"`
}

func pack(m instruments.Mount) parts { return parts{m, m.ModelFile, m.ObjectFile} }

func (p parts) unpack() instruments.Mount {
	p.ModelFile, p.ObjectFile = p.Model, p.Object
	return p.Mount
}

// StateDir is the folder, within a lab folder, for the twin of a bench. Twins that differ only in their stack,
// source or faults are the same bench.
func StateDir(lab string, config bench.Config, settings Settings) string {
	stages := config.Stages
	return filepath.Join(lab, "twin", fmt.Sprintf("%05d-%08x", settings.serial(), crc32.ChecksumIEEE(fmt.Append(nil, stages.Controller, stages.Axes()))))
}

// Open switches a twin on, or takes it up where the last command left it.
func Open(o Options) (*Twin, error) {
	t := &Twin{config: o.Bench, settings: o.Settings, probe: o.Probe, reader: design.NewReader(o.Probe), illumination: o.Illumination, dir: o.Dir,
		state: state{Mount: pack(instruments.Mount{Object: instruments.OpenBeam}), AttenuationDB: o.Bench.Receiver.AttenuationDB}}
	if o.Settings.Illumination != nil {
		t.illumination = *o.Settings.Illumination
	}
	if err := t.load(); err != nil {
		return nil, err
	}
	t.Rig = sim.NewRig(sim.NewWorld(t.state.Elapsed, o.Settings.Seed), o.Bench, o.Settings.Timing, o.Settings.Quirks, o.Settings.serial())
	if t.state.Motors != nil {
		t.Restore(*t.state.Motors)
	}
	var err error
	if t.scene, err = t.newScene(t.state.Mount.unpack()); err != nil { // the settings no longer fit what was left mounted
		t.state.Mount = pack(instruments.Mount{Object: instruments.OpenBeam})
		t.scene, _ = t.newScene(t.state.Mount.Mount)
	}
	t.attenuate(t.state.AttenuationDB)
	t.wire()
	t.scheduleFaults()
	if t.dir != "" {
		t.Injected, t.Tick = t.save, t.saveIfDue
	}
	return t, nil
}

func (t *Twin) scheduleFaults() {
	for _, f := range t.settings.Faults {
		if instruments.Seconds(f.AtS) > t.Elapsed() || t.Elapsed() == 0 {
			t.Schedule(f)
		}
	}
	if t.settings.FaultsPerHour == 0 {
		return
	}
	kinds, random := t.settings.FaultKinds, rand.New(rand.NewPCG(^t.settings.Seed, uint64(t.Elapsed())))
	if len(kinds) == 0 {
		kinds = sim.FaultKinds()
	}
	var next func()
	next = func() {
		f := sim.RandomFault(random, kinds, t.Elapsed().Seconds()+min(random.ExpFloat64()*3600/t.settings.FaultsPerHour, 1e7))
		t.Schedule(f)
		t.At(instruments.Seconds(f.AtS), next)
	}
	next()
}

// Ask carries a prompt out, and takes an operator's time over it.
func (t *Twin) Ask(ctx context.Context, prompt instruments.Prompt) error {
	if err := t.Sleep(ctx, instruments.Seconds(t.settings.PromptS)); err != nil {
		return err
	}
	return t.carryOut(prompt)
}

func (t *Twin) carryOut(prompt instruments.Prompt) error {
	t.LockIn.Sync()
	switch prompt.Kind {
	case instruments.PromptMount:
		scene, err := t.newScene(prompt.Mount)
		if err != nil {
			return err
		}
		t.scene, t.state.Mount, t.state.Blocked = scene, pack(prompt.Mount), false
		t.attenuate(prompt.AttenuationDB)
		t.write(mountFile, t.state.Mount)
	case instruments.PromptAttenuate:
		t.attenuate(prompt.AttenuationDB)
	case instruments.PromptBlock:
		t.state.Blocked = prompt.Blocked
	}
	t.save()
	return t.saveErr
}

func (t *Twin) attenuate(markedDB float64) {
	d := t.settings.Detector
	t.state.AttenuationDB, t.receiverGain = markedDB, math.Pow(10, (d.OpenBeamDB-markedDB*(1+d.AttenuatorError))/10)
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
		return fmt.Errorf("cannot keep the twin's state (%w); give a writable folder as --lab", err)
	}
	t.lock = flock.New(filepath.Join(t.dir, "lock"))
	if locked, err := t.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("the twin in %s is in use by another process; wait for it, or give another --lab", t.dir)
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
	saved := t.state.Motors
	if saved == nil || saved[0].Homed != t.Motors[0].Homed || saved[1].Homed != t.Motors[1].Homed || time.Since(t.savedAt) > 250*time.Millisecond {
		t.save()
	}
}

func (t *Twin) save() {
	t.state.Elapsed, t.state.Motors = t.Elapsed(), new(t.MotorStates())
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
