package fabricate

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/thzlab/thzlab/design"
)

func plainHolder(kit *Kit) *Holder { return must(kit.Holder(design.Aligned(kit.model.Design))) }

// along is the stretch of the axis that some meshes take up.
func along(solids ...Solid) (from, to float64) {
	from, to = math.Inf(1), math.Inf(-1)
	for _, s := range solids {
		for _, f := range facets(s) {
			for _, corner := range f.Corners {
				from, to = min(from, float64(corner[1])), max(to, float64(corner[1]))
			}
		}
	}
	return from, to
}

func carrierAtB(h *Holder) Solid {
	front, back := along(h.Body)
	return h.Carrier.turned((front + back) / 2)
}

// The probe may go anywhere in its plane, from the park position on, and its body lies behind that plane.
func TestNothingStandsInTheProbesPath(t *testing.T) {
	kit, made := referenceKit(), 0
	for i := range kit.model.ThicknessMM {
		kit.model.ThicknessMM[i] = mat.NewDense(1, 1, []float64{1})
	}
	rapid.Check(t, func(t *rapid.T) {
		d := &kit.model.Design
		d.GapsMM = rapid.SliceOfN(rapid.Float64Range(4, 60), 4, 4).Draw(t, "gaps")
		d.WavelengthMM = rapid.Float64Range(0.3, 6).Draw(t, "wavelength")
		d.Input.Encoding = rapid.SampledFrom([]string{design.EncodingAmplitude, design.EncodingPhase}).Draw(t, "encoding")
		h, err := kit.Holder(design.Aligned(*d))
		if err != nil {
			return
		}
		made++
		const room = 2 - 1e-4
		if _, to := along(h.Body, h.Carrier); to > floats.Sum(d.GapsMM)-room {
			t.Errorf("forward, the parts reach %g mm and the probe is at %g mm", to, floats.Sum(d.GapsMM))
		}
		if from, _ := along(h.Body, carrierAtB(h)); from < room {
			t.Errorf("backward, the parts reach %g mm and the probe is at 0", from)
		}
	})
	if made == 0 {
		t.Error("no design got a holder")
	}
}

func TestTheCarrierPutsTheFoilOnEitherEndPlane(t *testing.T) {
	kit := referenceKit()
	h := plainHolder(kit)
	body, edge := facets(h.Body), kit.half-0.5
	for plane, solid := range map[float64]Solid{0: h.Carrier, 80: carrierAtB(h)} {
		carrier := facets(solid)
		open := func(x, z float64) bool { return heightAt(carrier, x, z) == holderBase }
		if !open(edge, plane) || !open(edge, plane-frameHeight) || open(edge, plane+0.15) || !open(-edge, plane+keyHeight) || open(-edge, plane-frameHeight-0.15) {
			t.Errorf("the carrier does not hold the foil at %g mm", plane)
		}
		// The two parts nowhere overlap, and the tenon cannot be pulled out along the axis.
		pull, caught := math.Copysign(0.5, plane-40), false
		for x := 0.37 - kit.half; x < kit.half; x++ {
			for z := plane - 11.77; z < plane+12; z += 0.3 {
				inBody := heightAt(body, x, z) > 0
				if inBody && heightAt(carrier, x, z) > 0 {
					t.Fatalf("the carrier and the holder both fill (%g, %g)", x, z)
				}
				caught = caught || inBody && heightAt(carrier, x, z-pull) > 0
			}
		}
		if !caught {
			t.Errorf("nothing holds the carrier at %g mm", plane)
		}
	}
}

func TestSlotsMove(t *testing.T) {
	kit := referenceKit()
	moves := design.Aligned(kit.model.Design)
	moves.ShiftXMM[1], moves.ShiftYMM[1], moves.GapErrorMM[1] = -1.3, 0.5, -2
	body, faces := facets(must(kit.Holder(moves)).Body), kit.faces(kit.model.Design.GapsMM)
	// Layer 2 stands 0.5 mm lower than layer 3, and both are 2 mm nearer to A.
	for _, c := range []struct{ x, z, want float64 }{
		{-kit.half - 1.3, faces[1] - 2, holderBase}, {kit.half - 1.3, faces[1] - 2, holderBase}, {kit.half - 1.1, faces[1] - 2, holderBase + 0.5 + 2*kit.half},
		{kit.half, faces[2] - 2, holderBase + 0.5}, {kit.half, faces[2], holderBase + 0.5 + 2*kit.half}, {kit.half, faces[0], holderBase + 0.5},
	} {
		if got := heightAt(body, c.x, c.z); math.Abs(got-c.want) > 1e-4 {
			t.Errorf("at (%g, %g): got %g, want %g", c.x, c.z, got, c.want)
		}
	}
	moves.ShiftXMM[1] = 3
	if _, err := kit.Holder(moves); err == nil {
		t.Error("a rail covers a layer")
	}
}

func TestPartsMustFitThePrinter(t *testing.T) {
	model := referenceKit().model // its plates are 64 mm wide, and its holder 72 x 74.4 mm
	model.Design.Printer = design.Printer{BedMM: []float64{75, 73}, LayerHeightMM: 0.2}
	model.ThicknessMM[0].Set(0, 0, 0)
	kit := must(NewKit(model))
	if plainHolder(kit); kit.BackingMM != 0.4 {
		t.Errorf("got %g mm of backing, want two steps", kit.BackingMM)
	}
	model.Design.Printer.BedMM = []float64{73, 73}
	if _, err := kit.Holder(design.Aligned(model.Design)); err == nil {
		t.Error("the holder overhangs the bed")
	}
	model.Design.Printer.BedMM = []float64{60, 200}
	if _, err := NewKit(model); err == nil {
		t.Error("the plates overhang the bed")
	}
}
