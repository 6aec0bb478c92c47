package twin

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/gofrs/flock"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/sim"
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

// Open switches a twin on, or takes it up where the last command left it.
func Open(o Options) (*Twin, error) {
	if err := sim.Simulates(o.Bench); err != nil {
		return nil, err
	}
	t := &Twin{config: o.Bench, settings: o.Settings, probe: o.Probe, reader: design.NewReader(o.Probe), illumination: o.Illumination, dir: o.Dir,
		state: state{Mount: pack(instruments.Mount{Object: instruments.OpenBeam}), AttenuationDB: o.Bench.Receiver.AttenuationDB}}
	if o.Settings.Illumination != nil {
		t.illumination = *o.Settings.Illumination
	}
	if err := t.load(); err != nil {
		return nil, err
	}
	t.Rig = sim.NewRig(sim.NewWorld(t.state.Elapsed, o.Settings.Seed), o.Bench, o.Settings.Timing, o.Settings.Quirks, o.Settings.serial())
	t.Restore(t.state.Motors)
	var err error
	if t.scene, err = t.unlitScene(t.state.Mount.unpack()); err != nil { // the settings no longer fit what was left mounted
		t.state.Mount = pack(instruments.Mount{Object: instruments.OpenBeam})
		t.scene, _ = t.unlitScene(t.state.Mount.Mount)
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
		if kinds = sim.FaultKinds(); t.config.Stages.Z != nil {
			kinds = append(kinds, sim.StallZ)
		}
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
	err := cmp.Or(bench.Within("attenuation_db", prompt.AttenuationDB, 0, 200), bench.Within("frequency_ghz", prompt.FrequencyGHz, 0, bench.MaxFrequencyGHz),
		instruments.CheckZ(prompt.ZMM))
	if err != nil {
		return err
	}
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
	case instruments.PromptPlace:
		t.state.ZMM = prompt.ZMM
	case instruments.PromptTune:
		if t.state.TunedGHz = prompt.FrequencyGHz; prompt.FrequencyGHz == t.config.Source.FrequencyGHz {
			t.state.TunedGHz = 0
		}
	case instruments.PromptConfirm:
	default:
		return fmt.Errorf("there is no prompt of the kind %.40q; use mount, attenuate, block, place, tune or confirm", prompt.Kind)
	}
	t.save()
	return t.saveErr
}

func (t *Twin) attenuate(markedDB float64) {
	d := t.settings.Detector
	t.state.AttenuationDB, t.receiverGain = markedDB, math.Pow(10, (d.OpenBeamDB-markedDB*(1+d.AttenuatorError))/10)
}
