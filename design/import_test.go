package design

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/ndarray"
)

// twoLayers has a relief of one wave, 1.25 mm.
func twoLayers(changes ...string) Design {
	return must(Parse("two", []byte(`
wavelength_mm = 0.75
sampling_mm = 0.4
gaps_mm = [10, 10, 10]
layers = {count = 2, features = 4, feature_mm = 0.4, index = 1.6, base_mm = 0.5, relief_mm = 1.25}
input = {pixels = 2, pixel_mm = 0.8}
output = {pixels = 2, pixel_mm = 0.8}
`), changes...))
}

// sampleWaves is the phase of feature i of the two layers, as a share of a wave.
func sampleWaves(i int) float64 { return float64(i*7%32) / 32 }

func sampleArray(convert func(waves float64) float64, shape ...int) ndarray.Array {
	a := ndarray.Array{Shape: shape}
	for i := range 32 {
		a.Data = append(a.Data, convert(sampleWaves(i)))
	}
	return a
}

func times(factor float64) func(float64) float64 {
	return func(waves float64) float64 { return factor * waves }
}

func archiveFile(t *testing.T, arrays map[string]ndarray.Array) []string {
	var file bytes.Buffer
	if err := (ndarray.Archive{Arrays: arrays}).Write(&file); err != nil {
		t.Fatal(err)
	}
	return []string{writeFile(t, "layers.npz", file.Bytes())}
}

func pictureFile(t *testing.T, encode func(io.Writer, image.Image) error, picture image.Image) string {
	var file bytes.Buffer
	if err := encode(&file, picture); err != nil {
		t.Fatal(err)
	}
	return writeFile(t, "picture", file.Bytes())
}

func maskFiles(t *testing.T, encode func(io.Writer, image.Image) error, white float64) (files []string) {
	for layer := range 2 {
		mask := image.NewGray(image.Rect(0, 0, 4, 4))
		for i := range mask.Pix {
			mask.Pix[i] = byte(math.Round(white * sampleWaves(16*layer+i)))
		}
		files = append(files, pictureFile(t, encode, mask))
	}
	return files
}

func TestEveryFormOfLayers(t *testing.T) {
	one := func(a ndarray.Array) []string { return archiveFile(t, map[string]ndarray.Array{"a": a}) }
	phases := sampleArray(times(2*math.Pi), 2, 4, 4)
	first, second := ndarray.Array{Shape: []int{4, 4}, Data: phases.Data[:16]}, ndarray.Array{Shape: []int{1, 4, 4}, Data: phases.Data[16:]}
	mask := sampleArray(func(w float64) float64 { return math.Cos(2 * math.Pi * w) }, 2, 4, 4)
	mask.Imag = sampleArray(func(w float64) float64 { return math.Sin(2 * math.Pi * w) }).Data
	const torch = "../internal/torchfile/testdata/"
	for name, o := range map[string]ImportOptions{
		"checkpoint":     {Files: []string{torch + "checkpoint.pt"}, As: AsPhaseRad},
		"whole module":   {Files: []string{torch + "module.pt"}, As: AsPhaseRad, Arrays: []string{"layers.*.phase"}},
		"MATLAB's pages": {Files: []string{"testdata/layers.mat"}, As: AsPhaseRad, Arrays: []string{"pages"}},
		"MATLAB's cells": {Files: []string{"testdata/layers.mat"}, As: AsPhaseRad, Arrays: []string{"masks.*"}},
		"singleton axes": {Files: one(sampleArray(times(2*math.Pi), 2, 1, 4, 4, 1)), As: AsPhaseRad},
		"trailing axis":  {Files: one(phases.Gather([]int{4, 4, 2}, []int{4, 1, 16}, 0)), As: AsPhaseRad},
		"one for each":   {Files: archiveFile(t, map[string]ndarray.Array{"w9": first, "w10": second}), As: AsPhaseRad},
		"named in order": {Files: archiveFile(t, map[string]ndarray.Array{"near": first, "far": second}), As: AsPhaseRad, Arrays: []string{"near", "far"}},
		"complex":        {Files: one(mask), As: AsPhaseRad},
		"degrees":        {Files: one(sampleArray(times(360), 2, 4, 4)), As: "phase-deg"},
		"levels":         {Files: one(sampleArray(times(255), 2, 4, 4)), As: "phase-levels"},
		"waves":          {Files: one(sampleArray(times(1), 2, 4, 4)), As: "phase-waves"},
		"metres":         {Files: one(sampleArray(func(w float64) float64 { return 0.5e-3 + 1.25e-3*w }, 2, 4, 4)), As: "thickness-m"},
		"PNG":            {Files: maskFiles(t, png.Encode, 255), As: AsPhaseRad},
		"BMP":            {Files: maskFiles(t, bmp.Encode, 255), As: asRelief},
	} {
		m, _, err := o.model(twoLayers())
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		for i, got := range ndarray.Stack(m.ThicknessMM).Data {
			if want := 0.5 + 1.25*sampleWaves(i); math.Abs(got-want) > 1.25/255/2+1e-9 {
				t.Errorf("%s: feature %d is %v mm, want %v", name, i, got, want)
				break
			}
		}
	}
}

func TestDoubtfulLayersAreRefused(t *testing.T) {
	one := func(convert func(float64) float64) []string {
		return archiveFile(t, map[string]ndarray.Array{"a": sampleArray(convert, 2, 4, 4)})
	}
	phases := sampleArray(times(2*math.Pi), 2, 4, 4)
	dimming := phases
	dimming.Imag = phases.Data
	plot := image.NewRGBA(image.Rect(0, 0, 4, 4))
	plot.Set(0, 0, color.RGBA{200, 0, 0, 255})
	for _, c := range []struct {
		files    []string
		as, want string
		forced   bool // Unchecked lets it pass
	}{
		{one(times(1.75e-3)), AsThicknessMM, "thickness-m", true},
		{one(times(0.175)), AsThicknessMM, "up to 0.1695 mm thick", true},
		{one(times(1750)), AsThicknessMM, "thickness-um", true},
		{one(times(32)), AsPhaseRad, "whole numbers", true},
		{one(times(360)), AsPhaseRad, "phase-deg", true},
		{one(times(1)), AsPhaseRad, "phase-waves", true},
		{one(times(2 * math.Pi)), "phase-deg", "phase-rad", true},
		{one(times(math.NaN())), AsPhaseRad, "finite", false},
		{archiveFile(t, map[string]ndarray.Array{"a": dimming}), AsPhaseRad, "magnitude", true},
		{archiveFile(t, map[string]ndarray.Array{"a": dimming}), AsThicknessMM, "complex", false},
		{archiveFile(t, map[string]ndarray.Array{"phase": phases, "amplitude": phases}), AsPhaseRad, "Options.Arrays", false},
		{archiveFile(t, map[string]ndarray.Array{"a": sampleArray(times(6), 4, 8)}), AsPhaseRad, "a [4 8]", false},
		{maskFiles(t, png.Encode, 255), AsThicknessMM, "no lengths", false},
		{maskFiles(t, png.Encode, 15), AsPhaseRad, "fewer bits", false},
		{[]string{pictureFile(t, png.Encode, plot)}, AsPhaseRad, "colour", false},
		{[]string{"mask-1.png", "mask-10.png", "mask-2.png"}, AsPhaseRad, "10 before 2", false},
		{[]string{writeFile(t, "a.h5", []byte("\x89HDF\r\n\x1a\n"))}, AsPhaseRad, "HDF5", false},
	} {
		o := ImportOptions{Files: c.files, As: c.as}
		if _, _, err := o.model(twoLayers()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		o.Unchecked = true
		if _, _, err := o.model(twoLayers()); (err == nil) != c.forced {
			t.Errorf("%s, unchecked: %v", c.want, err)
		}
	}
}

func TestAnUnwrappedLensIsNoDoubt(t *testing.T) {
	lens := mat.NewDense(64, 64, nil)
	lens.Apply(func(y, x int, _ float64) float64 { return -0.1 * float64((x-32)*(x-32)+(y-32)*(y-32)) }, lens)
	file := archiveFile(t, map[string]ndarray.Array{"a": ndarray.Matrix(lens)})[0]
	if _, err := Import(twoLayers("layers.features=64"), []string{file, file}, AsPhaseRad); err != nil {
		t.Error(err)
	}
}

func awkwardFolder(t *testing.T, name string) string {
	folder := filepath.Join("../../shared/data/awkward", name)
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the collection of awkward files is absent:", err)
	}
	return folder
}

func TestAwkwardLayers(t *testing.T) {
	t.Chdir(awkwardFolder(t, "layers"))
	d, truth := must(Load("two-layers.toml")), must(ndarray.DecodeNPY(must(os.ReadFile("truth-thickness-mm.npy"))))
	for files, as := range map[string]string{
		"weights.pt": AsPhaseRad, "phase-4d.npy": AsPhaseRad, "mask-1.png mask-2.png": AsPhaseRad, "mask-1.bmp mask-2.bmp": AsPhaseRad,
		"thickness-metres.npy": "thickness-m", "levels-0-255.npy": "phase-levels",
	} {
		for i, got := range ndarray.Stack(must(Import(d, strings.Fields(files), as)).ThicknessMM).Data {
			if math.Abs(got-truth.Data[i]) > 1.25/255/2 {
				t.Fatalf("%s: feature %d is %v mm, want %v", files, i, got, truth.Data[i])
			}
		}
	}
	for file, as := range map[string]string{"thickness-metres.npy": AsThicknessMM, "levels-0-255.npy": AsPhaseRad} {
		if _, err := Import(d, []string{file}, as); !strings.Contains(fmt.Sprint(err), "correct Options.As") {
			t.Errorf("%s: %v", file, err)
		}
	}
}
