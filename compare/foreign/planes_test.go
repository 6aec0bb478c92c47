package foreign

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/ndarray"
)

// layered has the sample three times, with its powers doubled each time, at the values 10, 12 and 11 of a further column.
func layered(header string) string {
	return listed(header, func(x, y, p float64) string {
		return fmt.Sprintf("%g,%g,10,%g\n%[1]g,%[2]g,12,%[4]g\n%[1]g,%[2]g,11,%[5]g", x, y, p, 2*p, 4*p)
	})
}

func planeForms() map[string]form {
	stack := ndarray.Array{Shape: []int{3, 3, 4}}
	for _, factor := range []float64{1, 2, 4} {
		for i := range 12 {
			stack.Data = append(stack.Data, factor*float64(1+i%4+i/4*10))
		}
	}
	x, y, z := ndarray.Vector([]float64{-1, 0, 1, 2}), ndarray.Vector([]float64{-2, 0, 2}), ndarray.Vector([]float64{10, 12, 11})
	turned := stack.Gather([]int{4, 3, 3}, []int{1, 4, 12}, 0)
	return map[string]form{
		"z [10 12 11]":            {file: layered("x,y,z,power")},
		"z [100 120 110] in cm":   {file: layered("x (mm),y (mm),z (cm),power")},
		"z [1 -1 0] mirrored":     {layered("x,y,z,power"), Options{OriginZMM: new(11.0), MirrorZ: true}},
		"z [5 6 7] listed":        {layered("x,y,plane,power"), Options{ZMM: []float64{5, 6, 7}}},
		"z [5 6 7] unnamed":       {layered(""), Options{PlaneColumn: "3", ZMM: []float64{5, 6, 7}}},
		"z [10 12 11] of arrays":  {file: npz(map[string]ndarray.Array{"x": x, "y": y, "z": z, "power": stack})},
		"z [10 12 11] turned":     {file: npz(map[string]ndarray.Array{"x": x, "y": y, "z_mm": z, "power": turned})},
		"z [1 2 3] without a z":   {npz(map[string]ndarray.Array{"x": x, "y": y, "power": stack}), Options{ZMM: []float64{1, 2, 3}}},
		"GHz [10000 12000 11000]": {file: layered("x,y,Frequency (THz),power")},
		"GHz [10 12 11]":          {file: layered("x,y,freq_ghz,power")},
	}
}

func TestAllPlanesAreReadAtOnce(t *testing.T) {
	for name, f := range planeForms() {
		scans, err := Read("f", []byte(f.file), f.options)
		if err != nil || len(scans) != 3 {
			t.Errorf("%s: got %d planes, %v", name, len(scans), err)
			continue
		}
		var z, ghz []float64
		for i, s := range scans {
			z, ghz = append(z, s.ZMM), append(ghz, s.FrequencyGHz)
			if s.Values.Scale(1/float64(int(1)<<i), s.Values); describe(s) != wantSample {
				t.Errorf("%s: plane %d is %s", name, i+1, describe(s))
			}
		}
		if !strings.HasPrefix(name, fmt.Sprint("z ", z)) && name != fmt.Sprint("GHz ", ghz) {
			t.Errorf("%s: got z %v and GHz %v", name, z, ghz)
		}
	}
}

func TestOnePlaneIsTheOutputPlaneUnlessItIsSaidWhereThatIs(t *testing.T) {
	single := func(header, more string) string {
		return listed(header, func(x, y, p float64) string { return plain(x, y, p) + more })
	}
	for _, c := range []struct {
		form
		want float64
	}{
		{form{layered("x,y,z,power"), Options{Plane: 2}}, 0},
		{form{layered("x,y,z,power"), Options{Plane: 2, OriginZMM: new(10.5)}}, 1.5},
		{form{single("x,y,power,z", ",80"), Options{}}, 0},
		{form{single("x,y,power,z", ",80"), Options{OriginZMM: new(0.0)}}, 80},
		{form{single("x,y,power", ""), Options{ZMM: []float64{-3}}}, -3},
		{form{single("x_mm,y_mm,power,simulated,z_mm", ",0,4"), Options{}}, 4},
	} {
		if scans, err := Read("f", []byte(c.file), c.options); err != nil || len(scans) != 1 || scans[0].ZMM != c.want {
			t.Errorf("%.20q with %+v: got %v, %v; want z = %g", c.file, c.options, scans, err, c.want)
		}
	}
}

func TestPlanesThatCannotBePlacedAreRefused(t *testing.T) {
	var many strings.Builder
	for i := range 4 * (mostPlanesAtOnce + 1) {
		fmt.Fprintln(&many, i%2, i/2%2, i/4, 1+i%3)
	}
	for want, f := range map[string]form{
		"does not say where they lie": {file: layered("x,y,frequency,power")},
		"3 planes to import and 2":    {layered("x,y,z,power"), Options{ZMM: []float64{1, 2}}},
		"names no z":                  {listed("x,y,power", plain), Options{OriginZMM: new(0.0)}},
		"with Options.OriginZMM":      {file: layered("x (mm),y (mm),z (m),power")},
		"no known length":             {file: layered("x (mm),y (mm),z (steps),power")},
		"limit for one import is 256": {file: "x y z power\n" + many.String()},
		"plane 2: every reading":      {file: listed("x,y,z,power", func(x, y, p float64) string { return fmt.Sprintf("%g,%g,0,%g\n%[1]g,%[2]g,1,NaN", x, y, p) })},
	} {
		if _, err := Read("f", []byte(f.file), f.options); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The two planes were cut from one file, and are put together again here.
func TestARealFileOfPlanes(t *testing.T) {
	var files [2][]byte
	var planes [2]*Scan
	o := Options{Real: "5", Imag: "6"}
	for i, name := range []string{"horn_kband_plane00.txt", "horn_kband_plane09.txt"} {
		var err error
		if files[i], err = os.ReadFile(filepath.Join("../../../shared/data/scans", name)); err != nil {
			t.Skip("needs the public scans in ../shared/data")
		}
		if planes[i], err = readOne(name, files[i], o); err != nil {
			t.Fatal(err)
		}
	}
	_, later, _ := strings.Cut(string(files[1]), "Point 1 ")
	both, err := Read("horn", append(files[0], "Point 1 "+later...), o)
	if err != nil || len(both) != 2 {
		t.Fatalf("got %d planes, %v", len(both), err)
	}
	for i, z := range []float64{0, 94.7368} {
		if both[i].ZMM != z || !mat.Equal(both[i].Values, planes[i].Values) {
			t.Errorf("plane %d is at z = %g mm, or differs from its own file", i+1, both[i].ZMM)
		}
	}
}

func FuzzPlanes(f *testing.F) {
	for _, form := range planeForms() {
		f.Add([]byte(form.file), uint8(len(form.options.ZMM)), form.options.PlaneColumn, form.options.MirrorZ)
	}
	f.Add([]byte(strings.Repeat(strings.Repeat("5,1,4,1\n", 4)+"\n", 2)), uint8(2), "", false)
	f.Fuzz(func(t *testing.T, data []byte, listed uint8, column string, mirror bool) {
		o := Options{PlaneColumn: column, MirrorZ: mirror, FieldMM: 3}
		for i := range listed {
			o.ZMM = append(o.ZMM, float64(i))
		}
		scans, _ := Read("f", data, o)
		for _, s := range scans {
			rows, columns := s.Values.Dims()
			if rows != len(s.YMM) || columns != len(s.XMM) || instruments.CheckZ(s.ZMM) != nil || !(s.FrequencyGHz >= 0) || listed > 0 && len(scans) != int(listed) {
				t.Errorf("one of %d planes is %+v", len(scans), s)
			}
		}
	})
}
