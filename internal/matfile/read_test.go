package matfile

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/internal/ndarray"
)

func sample(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestItReadsWhatSciPyWrites(t *testing.T) {
	for _, file := range []string{"v6.mat", "v7.mat"} {
		archive, err := Decode(sample(t, file))
		if err != nil || len(archive.Arrays) != 15 || archive.Texts["scan.unit"] != "5 µm" {
			t.Fatal(file, archive, err)
		}
		for _, name := range strings.Fields("u1 u2 u4 u8 i1 i2 i4 i8 f4 f8 complex cells.1 cells.2 scan.inner.m") {
			if a := archive.Arrays[name]; fmt.Sprint(a.Shape, a.Data) != "[2 3] [0 1 2 3 4 5]" {
				t.Errorf("%s: %s is %v", file, name, a)
			}
		}
		if got := archive.Arrays["complex"].Imag; !slices.Equal(got, []float64{0, 2, 4, 6, 8, 10}) {
			t.Errorf("%s: the imaginary part is %v", file, got)
		}
		if got := archive.Arrays["cube"].Data; !slices.Equal(got, floats.Span(make([]float64, 24), 0, 23)) {
			t.Errorf("%s: the cube is %v", file, got)
		}
	}
}

func TestDamageAndLimits(t *testing.T) {
	compressed := sample(t, "v7.mat")
	spoilt := slices.Clone(compressed)
	spoilt[len(spoilt)-1]++
	claiming := func(rows, columns int) []byte {
		file := bytes.NewBuffer(slices.Clone(compressed[:headerBytes]))
		_ = writeVariable(file, "a", mxDOUBLE, rows, columns, miDOUBLE, make([]byte, 8))
		return file.Bytes()
	}
	many := bytes.NewBuffer(slices.Clone(compressed[:headerBytes]))
	for range MaxVariables + 1 {
		_ = writeText(many, "a", "")
	}
	for want, data := range map[string][]byte{
		"cut short": compressed[:len(compressed)-3], "checksum": spoilt, "past the limit": claiming(100_000, 100_000),
		"does not follow": claiming(8000, 8000), "65536 variables": many.Bytes(),
	} {
		if _, err := Decode(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample(f, "v6.mat"))
	f.Add(sample(f, "v7.mat"))
	f.Fuzz(func(t *testing.T, data []byte) {
		archive, _ := Decode(data)
		for name, a := range archive.Arrays {
			if count, err := ndarray.Count(a.Shape); err != nil || count != len(a.Data) {
				t.Fatalf("%s has the shape %v and %d values", name, a.Shape, len(a.Data))
			}
		}
	})
}
