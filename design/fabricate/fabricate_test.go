package fabricate

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func referenceKit() *Kit { return must(NewKit(must(design.LoadModel("imager-bench-reference")))) }

type facet struct {
	Normal  [3]float32
	Corners [3][3]float32
	_       uint16
}

func stl(s Solid) []byte {
	var file bytes.Buffer
	_ = s.WriteSTL(&file)
	return file.Bytes()
}

func facets(s Solid) []facet {
	file := stl(s)
	all := make([]facet, binary.LittleEndian.Uint32(file[80:]))
	if must(binary.Decode(file[84:], binary.LittleEndian, all)) != len(file)-84 {
		panic("the file is longer than its count of facets")
	}
	return all
}

// heightAt drops a ray onto the mesh.
func heightAt(mesh []facet, x, y float64) (height float64) {
	for i := range mesh {
		if mesh[i].Normal[2] < 0.99 {
			continue
		}
		c, inside := &mesh[i].Corners, true
		for k := 0; k < 3 && inside; k++ {
			a, b := c[k], c[(k+1)%3]
			inside = float64(b[0]-a[0])*(y-float64(a[1])) >= float64(b[1]-a[1])*(x-float64(a[0]))
		}
		if inside {
			height = max(height, float64(c[0][2]))
		}
	}
	return height
}

func TestLayersReadBackInPlaceAndHandedness(t *testing.T) {
	kit := referenceKit()
	for layer, want := range kit.model.ThicknessMM {
		read := 0
		for _, f := range facets(kit.Layer(layer)) {
			var x, y float64
			for _, corner := range f.Corners {
				x, y = x+float64(corner[0])/3, y+float64(corner[1])/3
			}
			column, across := math.Modf(x/0.48 + 50)
			row, down := math.Modf(y/0.48 + 50)
			if f.Normal[2] < 0.99 || max(math.Abs(x), math.Abs(y)) > 24 || max(math.Abs(across-0.5), math.Abs(down-0.5)) > 0.49 {
				continue
			}
			if read++; math.Abs(float64(f.Corners[0][2])-want.At(int(row), int(column))) > 1e-6 {
				t.Fatalf("layer %d at (%g, %g): got %g, want %g", layer+1, x, y, f.Corners[0][2], want.At(int(row), int(column)))
			}
		}
		if read < 2*100*100 {
			t.Errorf("layer %d: only %d facets lie on its features", layer+1, read)
		}
	}
}

func TestAnyReliefIsOneClosedSurface(t *testing.T) {
	kit := referenceKit()
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.SampledFrom([]float64{0.5, 1, frameHeight}), 9, 9).Draw(t, "heights")
		edges := map[[2][3]float32]int{}
		for _, f := range facets(kit.plate(mat.NewDense(3, 3, values), rapid.Float64Range(0.05, 9).Draw(t, "pitch"), "")) {
			for k := range 3 {
				edges[[2][3]float32{f.Corners[k], f.Corners[(k+1)%3]}]++
			}
		}
		for edge, n := range edges {
			if n != 1 || edges[[2][3]float32{edge[1], edge[0]}] != 1 {
				t.Fatalf("the edge %v is not shared by two facets that face the same way", edge)
			}
		}
	})
}

func TestAdmeshFindsNoDefect(t *testing.T) {
	if _, err := exec.LookPath("admesh"); err != nil {
		t.Skip("admesh is not on the PATH")
	}
	kit := referenceKit()
	eight := must(kit.ObjectHeights(must(design.LoadObject("digit:8", kit.model.Design))))
	counts := regexp.MustCompile(`(Total disconnected facets|Degenerate facets|Edges fixed|Facets \w+|Backwards edges|Normals fixed|Number of parts)\s*:\s*(\d+)`)
	for name, solid := range map[string]Solid{"layer": kit.Layer(1), "object": kit.Object(eight, "digit-8"), "holder": plainHolder(kit).Body,
		"carrier": plainHolder(kit).Carrier, "target": must(kit.Target(holes, 4))} {
		path := filepath.Join(t.TempDir(), name+".stl")
		if err := os.WriteFile(path, stl(solid), 0o666); err != nil {
			t.Fatal(err)
		}
		found := counts.FindAllStringSubmatch(string(must(exec.Command("admesh", path).Output())), -1)
		if len(found) < 9 {
			t.Errorf("%s: admesh reported only %v", name, found)
		}
		for _, count := range found {
			if want := map[bool]string{true: "1", false: "0"}[count[1] == "Number of parts"]; count[2] != want {
				t.Errorf("%s: %s", name, count[0])
			}
		}
	}
}

func TestHolderKeepsTheGapsAndKeysThePlates(t *testing.T) {
	kit := referenceKit()
	holder := facets(plainHolder(kit).Body)
	open := func(x, z float64) bool { return heightAt(holder, x, z) == holderBase }
	for i, layer := range kit.model.ThicknessMM {
		face := 20*float64(i+1) - stat.Mean(metric.Pixels(layer), nil)
		rib, edge := face+frameHeight+keyHeight, kit.half-0.5
		if !open(edge, face) || !open(edge, face+frameHeight) || open(edge, face-0.15) || open(edge, face+frameHeight+0.15) {
			t.Errorf("the slot of layer %d does not hold its mean plane at %d mm", i+1, 20*(i+1))
		}
		if !open(-edge, rib) || open(edge, rib) || open(-edge, face-keyHeight) {
			t.Errorf("the slot of layer %d takes the key in another place than at -x, towards B", i+1)
		}
	}
	if plate := facets(kit.Layer(0)); heightAt(plate, 0.5-kit.half, 3) <= heightAt(plate, kit.half-0.5, 3) {
		t.Error("the plate's key is not at -x")
	}
}

var holes = []design.Point{{XMM: 0, YMM: 0}, {XMM: 12, YMM: 0}, {XMM: 0, YMM: 8}}

func TestTheTargetAndItsSlots(t *testing.T) {
	kit := referenceKit()
	target := facets(must(kit.Target(holes, 4)))
	for _, c := range []struct{ x, y, want float64 }{
		{1.9, -1.9, sheetHeight}, {13.9, 0, sheetHeight}, {0, 9.9, sheetHeight},
		{2.1, 0, targetHeight}, {-12, 0, targetHeight}, {0, -8, targetHeight}, {8, 0, targetHeight},
	} {
		if got := heightAt(target, c.x, c.y); math.Abs(got-c.want) > 1e-6 {
			t.Errorf("at (%g, %g): got %g, want %g", c.x, c.y, got, c.want)
		}
	}
	holder := facets(plainHolder(kit).Body)
	open := func(z float64) bool { return heightAt(holder, kit.half-0.5, z) == holderBase }
	for _, foil := range []float64{10, 70} {
		if !open(foil) || !open(foil-targetHeight) || open(foil+0.15) || open(foil-frameHeight) {
			t.Errorf("there is no slot at %g mm that takes the target and no layer", foil)
		}
	}
	if _, err := kit.Target([]design.Point{{XMM: 28}}, 4); err == nil {
		t.Error("a hole lies behind a rail")
	}
}

func TestObjects(t *testing.T) {
	kit := referenceKit()
	object := mat.NewDense(1, 2, []float64{0, 1})
	if got := must(kit.ObjectHeights(object)).RawRowView(0); got[0] != frameHeight || got[1] != sheetHeight {
		t.Errorf("blocked and open pixels are %v high", got)
	}
	if _, err := kit.ObjectHeights(mat.NewDense(1, 1, []float64{0.5})); err == nil {
		t.Error("a grey pixel was made of foil")
	}
	kit.model.Design.Input.Encoding = design.EncodingPhase
	heights := must(kit.ObjectHeights(object))
	if delay := 2 * (1.7227 - 1) * (heights.At(0, 1) - heights.At(0, 0)) / 0.75; math.Abs(delay-1) > 1e-9 {
		t.Errorf("a phase of 1 delays by %g pi", delay)
	}
}

func TestCoarserStepsCostMore(t *testing.T) {
	costs := must(referenceKit().StepCosts(t.Context(), []float64{0.01, 0.4}))
	if costs[0].PCCSimulation < 0.999999 || costs[1].PCCSimulation < 0.999 || costs[2].Efficiency > 0.6*costs[0].Efficiency {
		t.Errorf("got %+v", costs)
	}
}
