package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/thzlab/thzlab/internal/ndarray"
)

// pngHeader starts a grey picture of any size.
func pngHeader(side uint32) string {
	chunk := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("IHDR"), side), side)
	chunk = append(chunk, 8, 0, 0, 0, 0)
	return "\x89PNG\r\n\x1a\n\x00\x00\x00\x0d" + string(binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk)))
}

func idxHeader(count, side uint32) string {
	header, _ := binary.Append(nil, binary.BigEndian, []uint32{0x803, count, side, side})
	return string(header)
}

func writeManyObjects(t *testing.T, dir string) {
	var file bytes.Buffer
	objects := ndarray.Array{Shape: []int{10000, 2, 2}, Data: slices.Repeat([]float64{1}, 40000)}
	if err := (ndarray.Archive{Arrays: map[string]ndarray.Array{"object": objects}}).Write(&file); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "many.npz"), file.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestDesignLimits(t *testing.T) {
	const train, simulate = "design train imager -o m.npz ", "design simulate imager-bench -o s.npz "
	huge := map[string]int64{"huge": 900 << 20}
	const mapping = "design train lens -o m.npz --set cases=["
	pairs := map[string]int64{}
	for i := range 4097 {
		pairs[fmt.Sprint("in/", i)], pairs[fmt.Sprint("out/", i)] = 0, 0
	}
	requireRefusals(t, []limitCase{
		{name: "design file", zeros: huge, command: "design train huge -o m.npz", want: "limit is 1 MB"},
		{name: "bench file", zeros: huge, command: train + "--bench huge", want: "limit is 1 MB"},
		{name: "misalignment file", zeros: huge, command: simulate + "digit:1 --misalign huge", want: "limit is 1 MB"},
		{name: "model file", zeros: map[string]int64{"m.npz": 2 << 30}, command: "design eval m.npz", want: "limit is 1024 MB"},
		{name: "layers", command: train + "--set layers.count=1000000000", want: "from 1 to 64"},
		{name: "features", command: train + "--set layers.features=100000", want: "from 1 to 4096"},
		{name: "samples of a plane", command: train + "--set sampling_mm=0.01", want: "limit is 4096"},
		{name: "memory", command: train + "--set layers.features=4000", want: "limit is 4 GB"},
		{name: "solid layers", command: train + "--set layers.model=solid --set layers.cells=16 --set layers.slices=64", want: "limit is 4 GB"},
		{name: "full-wave layers", command: simulate + "digit:1 --layers full-wave --wavelength-mm 0.1", want: "limit is 4 GB"},
		{name: "cells", command: train + "--set layers.cells=1000000000", want: "to 16"},
		{name: "slices", command: train + "--set layers.slices=1000000000", want: "to 64"},
		{name: "a frequency", command: "design train lens -o m.npz --set frequency_ghz=1e300", want: "must be from"},
		{name: "a printer's step", command: train + "--set printer.layer_height_mm=1e-300", want: "must be from"},
		{name: "a printer's bed", command: train + "--set printer.bed_mm=[inf,inf]", want: `to 100000`},
		{name: "a printer's roughness", command: train + "--set printer.roughness_mm=1e300", want: "must be from"},
		{name: "layers to train", command: "design train imager-bench -o m.npz --only-layers 1000000000", want: "layers 1 to 3"},
		{name: "pairs of a mapping", zeros: pairs, command: mapping + `{object="in",target="out"}]`, want: "limit for this design is 4096"},
		{name: "a target's file", zeros: map[string]int64{"t": 2 << 30}, command: mapping + `{object="none",target="t"}]`, want: "limit is 1024 MB"},
		{name: "a target's picture", files: map[string]string{"t": pngHeader(100_000)}, command: mapping + `{object="none",target="t"}]`, want: "limit is 8192"},
		{name: "a spot", command: mapping + `{object="none",target="spot:0,0,1e300"}]`, want: "there is no spot"},
		{name: "a case's wavelength", command: mapping + `{object="none",target="digit:1",wavelength_mm=1e-9}]`, want: "must be from"},
		{name: "batch", command: train + "--set training.batch=1000000", want: "from 1 to 4096"},
		{name: "training samples", command: train + "--samples 100000000000", want: `to 1e\+10`},
		{name: "classes", command: "design train classifier -o m.npz --set detectors.classes=1000000000", want: "from 2 to 256"},
		{name: "overlapping objects", command: "design train overlap-d1 -o m.npz --set input.objects=1000000000", want: "from 1 to 16"},
		{name: "decoder samples", command: "design decoder overlap-d1 -o m.npz --samples 100000000000", want: "to 1000000000"},
		{name: "data set", files: map[string]string{"d/train-images-idx3-ubyte": idxHeader(1<<30, 28)}, command: train + "--data d", want: "limit of 1024 MB"},
		{name: "data set cut short", files: map[string]string{"d/train-images-idx3-ubyte": idxHeader(1<<20, 28)}, command: train + "--data d", want: "cut short"},
		{name: "picture of a data set", files: map[string]string{"d/a.png": pngHeader(100_000)}, command: train + "--data d", want: "limit is 8192"},
		{name: "picture of an object", files: map[string]string{"a.png": pngHeader(100_000)}, command: simulate + "a.png", want: "limit is 8192"},
		{name: "objects", prepare: writeManyObjects, command: simulate + "many.npz", want: "limit for this design is 2982"},
	})
}
