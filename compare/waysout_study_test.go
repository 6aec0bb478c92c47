package compare

import (
	"path/filepath"
	"testing"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/imager"
	"github.com/thzlab/thzlab/design/tasks"
	"github.com/thzlab/thzlab/design/train"
	"github.com/thzlab/thzlab/internal/study"
)

// The scores are of the twin's true stack, of which the diagnosis and the training know only the scans.
func TestStudyMending(t *testing.T) {
	study.Only(t)
	for _, fault := range []string{"geometry", "index"} {
		t.Run(fault, func(t *testing.T) {
			b := newBench(t, must(design.LoadModel("imager-print")), design.Solid, 1, aperture)
			b.digits, b.stack.Misalignment = []int{2, 5}, design.Aligned(b.model.Design)
			aligned := must(tasks.Briefly(t.Context(), b.truth()))
			if fault == "index" {
				b.stack.Index = b.model.Design.Layers.Index - 0.05
			} else {
				b.stack.ShiftXMM[1], b.stack.GapErrorMM[2] = 1.3, 2
			}
			t.Logf("aligned: %v; as built: %v", aligned, must(tasks.Briefly(t.Context(), b.truth())))
			d, path := diagnose(t, b, b.scans()), filepath.Join(t.TempDir(), "built.npz")
			if err := d.SaveAsBuilt(t.Context(), path); err != nil {
				t.Fatal(err)
			}
			t.Log(d.Advice, d.WaysOut.Lines())
			o := train.From(must(design.LoadModel(path)))
			o.Data, o.OnlyLayers = must(dataset.Load(dataset.Sample, dataset.Train, 0)), []int{d.WaysOut.Layer}
			b.model = must(train.Run(t.Context(), o)).Model
			mended := must(tasks.Briefly(t.Context(), b.truth()))
			t.Logf("mended in %g s: %v", b.model.Provenance.Seconds, mended)
			if fault == "index" {
				return
			}
			r := must(Compare(t.Context(), b.model, b.scans(), b.options()))
			t.Logf("%s at a distance of %.2f", r.Verdict, r.Distance)
			if r.Verdict != Pass || *mended.PCC < *aligned.PCC-0.02 || *mended.Suppression < 0.7**aligned.Suppression {
				t.Error("the stack is not mended")
			}
			for _, layers := range []design.LayerModel{design.Solid, design.FullWave} {
				b.stack.Layers = layers
				test := imager.Test{Model: b.truth(), Set: must(dataset.Load(dataset.Sample, dataset.Test, 0)).First(1)}
				p := must(test.Score(t.Context(), imager.Channels(b.model.Design)[0]))
				t.Logf("one digit, %s: PCC %.3f, efficiency %.2f%%, ratio %.1f", layers, p.Forward.PCC, 100*p.Forward.Efficiency, p.Suppression)
			}
		})
	}
}
