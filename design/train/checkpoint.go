package train

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
)

// state is all that a checkpoint holds.
type state struct {
	Job             [sha256.Size]byte // tells whether a checkpoint is of this training
	Step            int
	Seconds         float64
	Phases, Moments [][]float32
	Samples, Loss   []float64
	LossSum         float64
	LossCount       int
}

func (t *trainer) job() [sha256.Size]byte {
	var data uint32
	if t.Data != nil {
		data = t.Data.Checksum()
	}
	// A key that a release adds must be absent here while it has the older releases' value, or their checkpoints would not resume.
	d := t.Design
	if d.Layers.Model == design.Thin {
		d.Layers.Model = ""
	}
	job := []any{d, t.Probe, t.Illumination, data}
	if t.Start != nil {
		job = append(job, ndarray.Stack(t.Start).Data, t.OnlyLayers)
	}
	description, _ := json.Marshal(job) // checked values always encode
	return sha256.Sum256(description)
}

func (t *trainer) save() error {
	if t.Checkpoint == "" {
		return nil
	}
	t.state.Job, t.state.Moments = t.job(), nil
	for _, p := range t.parts {
		t.state.Moments = append(t.state.Moments, p.adam.Moments)
	}
	return safefile.Replace(t.Checkpoint, func(w io.Writer) error { return gob.NewEncoder(w).Encode(t.state) })
}

func (t *trainer) restore() error {
	if t.Checkpoint == "" {
		return nil
	}
	data, err := safefile.Read(t.Checkpoint)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var saved state
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&saved); err != nil {
		return fmt.Errorf("the checkpoint %s is damaged (%w); remove it to start again", t.Checkpoint, err)
	}
	if saved.Job != t.job() || len(saved.Phases) != len(t.thickness) || len(saved.Moments) != len(t.parts) {
		return fmt.Errorf("%s is from training with another design, recipe or data; "+
			"repeat that training, remove the file, or choose another output", t.Checkpoint)
	}
	for i, p := range t.parts {
		copy(p.adam.Moments, saved.Moments[i])
	}
	for layer, phases := range t.state.Phases {
		copy(phases, saved.Phases[layer])
		if t.trains(layer) {
			t.reliefAfter(saved.Step).shape(t.thickness[layer], phases)
		}
	}
	saved.Phases = t.state.Phases
	t.state = saved
	return nil
}
