package design

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func writeFuzzed(t *testing.T, path string, data []byte) string {
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func fromZeroToOne(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return !(v >= 0 && v <= 1+1e-6) })
}

// A case that is accepted has pictures from 0 to 1, and comes back from its model's file.
func FuzzCases(f *testing.F) {
	f.Add([]byte("1,0\n0,1\n"), []byte("0,8,0\n0,0,0\n0,0,2\n"), "", 0.0)
	f.Add([]byte("x;1\n0,5;1\n"), []byte("1e30 2\n3 4\n"), "", 0.8)
	f.Add([]byte("1,0\n0,1\n"), []byte{}, "0.1,-0.2,0.5", 2.0)
	base, dir := must(Parse("fuzz", []byte(smallMapping+`cases = [{object = "none", target = "spot:0,0,1"}]`))), f.TempDir()
	f.Fuzz(func(t *testing.T, object, target []byte, spot string, wavelengthMM float64) {
		d, c := base, Case{Object: writeFuzzed(t, filepath.Join(dir, "object"), object), Target: spotPrefix + spot, WavelengthMM: wavelengthMM}
		if spot == "" {
			c.Target = writeFuzzed(t, filepath.Join(dir, "target"), target)
		}
		if d.Cases = []Case{c}; d.Check() != nil || d.ReadCases(dir) != nil {
			return
		}
		if p := d.Pairs[0]; !fromZeroToOne(p.Object) || !fromZeroToOne(p.Target) {
			t.Fatalf("accepted %+v", p)
		}
		var file bytes.Buffer
		flat := mat.NewDense(4, 4, slices.Repeat([]float64{1}, 16))
		err := (&Model{Design: d, ThicknessMM: []*mat.Dense{flat}}).Write(&file)
		if err == nil {
			_, err = DecodeModel("fuzz", file.Bytes())
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

// Layers that are imported, from a file of any kind and in any unit, can be simulated.
func FuzzImport(f *testing.F) {
	for unit := range LayerUnits() {
		f.Add([]byte("0.5,1,1,1\n1,1,0.6,1\n1,1,1,1\n1,0.7,1,1\n"), uint8(unit))
	}
	f.Add(must(os.ReadFile("testdata/layers.mat")), uint8(0))
	d, path := must(Parse("fuzz", []byte(smallMapping+`cases = [{object = "none", target = "spot:0,0,1"}]`))), filepath.Join(f.TempDir(), "layer")
	f.Fuzz(func(t *testing.T, data []byte, unit uint8) {
		units := LayerUnits()
		if m, err := Import(d, []string{writeFuzzed(t, path, data)}, units[int(unit)%len(units)]); err == nil {
			if _, err := NewSimulator(m, Setup{}); err != nil {
				t.Error(err)
			}
		}
	})
}
