package ndarray

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"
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
		"cut short":        npyFile("<f8", "False", "(2, 3)", make([]byte, 40)...),
		"past the limit":   npyFile("<f8", "False", "(100000, 100000)"),
		"not hold numbers": npyFile("|O", "False", "(1,)"),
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
