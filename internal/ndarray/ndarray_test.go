package ndarray

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// npyFile builds a version 1 file as the format's description gives it.
func npyFile(descr, fortran, shape string, payload ...byte) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, fortran, shape)
	return append(fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s", len(header), header), payload...)
}

func TestTypesAndOrders(t *testing.T) {
	want := Array{Shape: []int{2, 3}, Data: []float64{1, 0, 1, 0, 0, 1}}
	for name, data := range map[string][]byte{
		"bool":       npyFile("|b1", "False", "(2, 3)", 1, 0, 1, 0, 0, 1),
		"fortran":    npyFile("|u1", "True", "(2, 3)", 1, 0, 0, 0, 1, 1),
		"big-endian": npyFile(">i2", "False", "(2, 3)", 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1),
	} {
		if got, err := DecodeNPY(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, data := range map[string][]byte{
		"cut short":          npyFile("<f8", "False", "(2, 3)", make([]byte, 40)...),
		"past the limit":     npyFile("<f8", "False", "(100000, 100000)"),
		"save it as float64": npyFile("<f16", "False", "(1,)", make([]byte, 16)...),
		"33 dimensions":      npyFile("|u1", "True", "("+strings.Repeat("1,", 33)+")", 0),
		"not hold numbers":   npyFile("|O", "False", "(1,)"),
	} {
		if _, err := DecodeNPY(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	want := Archive{
		Arrays: map[string]Array{
			"cube":    {Shape: []int{2, 1, 3}, Data: []float64{1, 2, 3, 4, 5, 6}},
			"scalar":  Scalar(7),
			"long":    Vector(floats.Span(make([]float64, 2*chunkValues+5), 0, 1)),
			"complex": {Shape: []int{2}, Data: []float64{1, 2}, Imag: []float64{3, 4}},
		},
		Texts: map[string]string{"note": "λ = 0.75 mm\nsecond line"},
	}
	var file bytes.Buffer
	if err := want.Write(&file); err != nil {
		t.Fatal(err)
	}
	if got, err := DecodeNPZ(file.Bytes()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestEveryTypeThatNumPySaves(t *testing.T) {
	python := os.Getenv("THZLAB_PYTHON")
	if python == "" {
		t.Skip("set THZLAB_PYTHON to a Python with NumPy")
	}
	file, err := exec.Command(python, "-c", `import sys, numpy as np
a = np.arange(24).reshape(2, 3, 4)
types = "u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8 c8 c16".split()
arrays = {o + t + m: np.array(a + 2j * a if t[0] == "c" else a, o + t, order=m) for t in types for o in "<>" for m in "CF"}
np.savez_compressed(sys.stdout.buffer, names=["x", "y"], note="5 \u00b5m", **arrays)`).Output()
	if err != nil {
		t.Fatal(err)
	}
	archive, err := DecodeNPZ(file)
	if err != nil || len(archive.Arrays) != 52 || archive.Texts["note"] != "5 µm" {
		t.Fatalf("got %d arrays and %q, %v", len(archive.Arrays), archive.Texts, err)
	}
	for name, a := range archive.Arrays {
		if !slices.Equal(a.Shape, []int{2, 3, 4}) || !slices.Equal(a.Data, floats.Span(make([]float64, 24), 0, 23)) ||
			name[1] == 'c' && !slices.Equal(a.Imag, floats.Span(make([]float64, 24), 0, 46)) {
			t.Errorf("%s: got %v", name, a)
		}
	}
}

func TestDamageToAnArchiveIsNoticed(t *testing.T) {
	var file bytes.Buffer
	if err := (Archive{Arrays: map[string]Array{"a": Vector(make([]float64, 5000))}}).Write(&file); err != nil {
		t.Fatal(err)
	}
	file.Bytes()[file.Len()/2]++
	if _, err := DecodeNPZ(file.Bytes()); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("got %v", err)
	}
}

// FuzzDecodeNPZ varies an entry, as a change to a whole archive would only spoil its checksum.
func FuzzDecodeNPZ(f *testing.F) {
	f.Add(npyFile("<U1", "False", "()", 'a', 0, 0, 0))
	f.Add(npyFile("|S2", "False", "(1,)", 'a', 'b'))
	f.Add(npyFile(">c8", "True", "(1, 1)", make([]byte, 8)...))
	f.Fuzz(func(t *testing.T, entry []byte) {
		var file bytes.Buffer
		files := zip.NewWriter(&file)
		w, _ := files.CreateHeader(&zip.FileHeader{Name: "a.npy"})
		_, _ = w.Write(entry)
		_ = files.Close()
		archive, err := DecodeNPZ(file.Bytes())
		if _, loneErr := DecodeNPY(entry); (err == nil && len(archive.Arrays) == 1) != (loneErr == nil) {
			t.Errorf("in an archive: %v, %v; alone: %v", archive, err, loneErr)
		}
	})
}

func FuzzDecodeNPY(f *testing.F) {
	f.Add(npyFile("<f4", "True", "(1, 2)", make([]byte, 8)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		a, err := DecodeNPY(data)
		count := 1
		for _, n := range a.Shape {
			count *= n
		}
		if err == nil && count != len(a.Data) {
			t.Errorf("shape %v with %d values", a.Shape, len(a.Data))
		}
	})
}
