package train

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/imager"
	"github.com/thzlab/thzlab/design/metric"
)

func TestTrainingInThePrintersStepsBeatsRoundingAfterwards(t *testing.T) {
	stepped, smooth := must(Run(t.Context(), options("printer.layer_height_mm=0.3"))), must(Run(t.Context(), options())).Model
	o := From(smooth)
	o.Design.Printer, o.Data, o.OnlyLayers = stepped.Model.Design.Printer, options().Data, []int{1}
	if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), "layer 2 is to stay") {
		t.Errorf("a frozen layer would be rounded: %v", err)
	}
	// A model is read as its printer builds it.
	smooth.Design.Printer = stepped.Model.Design.Printer
	var file bytes.Buffer
	if err := smooth.Write(&file); err != nil {
		t.Fatal(err)
	}
	var scores []imager.Performance
	for _, m := range []*design.Model{stepped.Model, must(design.DecodeModel("smooth", file.Bytes()))} {
		for _, mm := range metric.Pixels(m.ThicknessMM[1]) {
			if math.Abs(math.Remainder(mm, 0.3)) > 1e-9 || mm < 0.5 || mm > 1.54 {
				t.Fatalf("a feature is %g mm high", mm)
			}
		}
		scores = append(scores, must(imager.Test{Model: m, Set: testSet()}.Score(t.Context(), imager.Channels(m.Design)[0])))
	}
	if scores[0].Forward.PCC <= scores[1].Forward.PCC {
		t.Errorf("trained in steps: %+v; rounded: %+v", scores[0], scores[1])
	}
}

func TestBadPrinters(t *testing.T) {
	for change, want := range map[string]string{
		"printer.layer_height_mm=0.9": "fewer than two", "printer.layer_height_mm=-1": "must be from", "printer.roughness_mm=30": "must be from",
		"printer.bed_mm=[200]": "two sides", "printer.bed_mm=[200, 5]": "do not fit",
	} {
		if _, err := design.Parse("small", []byte(smallImager), change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", change, err, want)
		}
	}
}
