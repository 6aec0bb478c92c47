package table

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

var savedForms = map[string]string{
	"clean":         "x,y,p\n-1,0.5,1200.25\n2,3,4\n",
	"Excel":         "\ufeffsep=;\r\nScan of 3 May;;\r\nVersion;1.0;2.0\r\n;;\r\nx;y;p\r\n-1;0,5;1.200,25\r\n;;\r\n2;3;4\r\nMean;1,7;602\r\n",
	"quoted":        "\"x\",\"y\",\"p\"\n\"−1\",\"0,5\",\"1200,25\"\n\"2\",\"3\",\"4\"",
	"NumPy":         "# x y p\n-1.0e+00,5.0e-01,1.20025e+03\n2.0e+00,3.0e+00,4.0e+00\n",
	"MATLAB":        "% x y p\r   -1   0.5   1200.25\r    2   3   4\r",
	"spaces, comma": "x y p\n-1 0,5 1200,25\n2 3 4\n",
	"LabVIEW":       "LabVIEW Measurement\t\nChannels\t3\t\n***End_of_Header***\t\nx\ty\tp\tComment\n-1,000\t0,500\t1200,250\n2,000\t3,000\t4,000\n",
	"LabVIEW in segments": "LabVIEW Measurement,\nSeparator,Comma\n***End_of_Header***,\n,\nChannels,2,,\nSamples,1,1,\nX_Dimension,Length,Length,\n" +
		"***End_of_Header***,,,\nX_Value,y,p,Comment\n-1,0.5,1200.25,first\n***Start_Special***\n7,7,7\n***End_Special***\n" +
		",\nChannels,2,,\nSamples,1,1,\n***End_of_Header***,,,\nX_Value,y,p,Comment\n2,3,4\n",
	"PyMeasure":   "#Procedure: <Scan>\n#Parameters:\n#\tStep: 1 mm\n#Data:\nx,y,p\n-1,0.5,1200.25\n2,3,4\n",
	"two headers": "x,y,p,\n-1,0.5,1200.25,\nx,y,p,\n2,3,4,\n",
	"UTF-16":      "\xff\xfe" + strings.Join(strings.Split("x\ty\tp\n-1\t0.5\t1200.25\n2\t3\t4\n", ""), "\x00") + "\x00",
}

func TestSavedFormsReadAlike(t *testing.T) {
	for name, text := range savedForms {
		table, err := Read(name, []byte(text), 0)
		if err != nil {
			t.Error(err)
		} else if got, want := fmt.Sprint(table.Names[:3], table.Columns[:3]), "[x y p] [[-1 2] [0.5 3] [1200.25 4]]"; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestHeadersAndGaps(t *testing.T) {
	for text, want := range map[string]string{
		"x,y,p\nmm,mm,dB\n1,2,3\n4,5,\n":                         `["x (mm)" "y (mm)" "p (dB)"] [[1 4] [2 5] [3 NaN]]`,
		"x [mm] y [mm] p\n1 2 3\n":                               `["x [mm]" "y [mm]" "p"] [[1] [2] [3]]`,
		"Frequency, X, Y, 1e9\nPoint 1 , 1, 2, 3\nPoint 2,4,5,6": `["Frequency" "X" "Y" "1e9"] [[] [1 4] [2 5] [3 6]]`,
		"A title\n1,2,3\n":                                       `[] [[1] [2] [3]]`,
	} {
		table, err := Read("t", []byte(text), 0)
		if err != nil {
			t.Error(err)
		} else if got := fmt.Sprintf("%q %v", table.Names, table.Columns); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "no table",
		"1,2,3\n4,5,x6\n7,8,9\n":           `line 2 has "x6" in column 3`,
		"1,2,3\nx4,5,6\n7,8,9\n":           `line 2 has "x4" in column 1`,
		"x,y,p\n#REF!,2,3\n4,5,6\n7,8,9\n": `line 2 has "#REF!"`,
		"1,2,x3\n4,5,6\n7,8,9\n":           `line 1 has "x3"`,
		"1,2,3\n4,5,6\n7,8\n":              "line 3 has 2 values",
		"1,2,3\n4,5,6,7\n7,8,9\n":          "line 2 has 4 values",
		"1,200\t3\n4\t5,600\n":             "decimals or thousands",
		"1.5;2.5\n3.5;4,5\n":               `line 2 has "4,5"`,
		"1.5;2,5;3,5\n4.5;5,5;6,5\n":       `has "4.5" in column 1`,
		"1,2,3\n4,,6\n7,8,9\n":             "row 2, column 2 is missing",
		"1,2,3\nNaN,NaN,NaN\n7,8,9\n":      "row 2, column 1 is missing",
		"1,2,3\n4,inf,6\n7,8,9\n10,11,12":  "not finite",
	} {
		if _, err := ReadMatrix("t", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestMatrixLabelsAreSetApart(t *testing.T) {
	want := mat.NewDense(3, 3, []float64{5, 0, 1, 0, 9, 0, 2, 2, 7})
	for _, corner := range []string{"", "0", "NaN", `y\x`} {
		table, err := Read("t", []byte(corner+",-1,0,1\n10,5,0,1\n20,0,9,0\n30,2,2,7\n"), 0)
		if err != nil {
			t.Fatal(err)
		}
		if got, x, y := table.Matrix(); !mat.Equal(got, want) || !slices.Equal(x, []float64{-1, 0, 1}) || !slices.Equal(y, []float64{10, 20, 30}) {
			t.Errorf("corner %q: got %v with axes %v, %v", corner, got, x, y)
		}
	}
	if wedge, err := ReadMatrix("t", []byte("0,1,2,3\n1,2,3,4\n2,3,4,5\n3,4,5,6\n")); err != nil || wedge.RawMatrix().Rows != 4 {
		t.Errorf("a wedge lost its edges: %v, %v", wedge, err)
	}
}

func TestAMatrixWithAMissingLabelIsNotTakenForPlainValues(t *testing.T) {
	for text, refused := range map[string]bool{
		",1,2,3\n10,5,0,1\n,0,9,0\n30,2,2,7\n":     true,
		",1,,3\n10,5,0,1\n20,0,9,0\n30,2,2,7\n":    true,
		"y\\x,1,2,3\n10,5,0,1\n,0,9,0\n30,2,2,7\n": true,
		",4,1,3\n10,5,0,1\n,0,9,0\n30,2,2,7\n":     false, // readings, of which two are missing
	} {
		table, err := Read("t", []byte(text), 0)
		if err != nil {
			t.Fatal(err)
		}
		if err := table.CheckPlainMatrix(); (err != nil) != refused {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestMatricesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, cols := rapid.IntRange(1, 5).Draw(t, "rows"), rapid.IntRange(2, 5).Draw(t, "cols")
		values := rapid.SliceOfN(rapid.Float64Range(-1e6, 1e6), rows*cols, rows*cols).Draw(t, "values")
		values[0] = math.Pi // not a corner, and it settles the decimal mark
		form := rapid.SampledFrom([][2]string{{",", "."}, {", ", "."}, {";", ","}, {"\t", ","}, {"\t", "."}, {"  ", "."}}).Draw(t, "form")
		var text strings.Builder
		for row := range slices.Chunk(values, cols) {
			text.WriteString(strings.NewReplacer(" ", form[0], ".", form[1], "[", "", "]", "\r\n").Replace(fmt.Sprint(row)))
		}
		if got, err := ReadMatrix("t", []byte(text.String())); err != nil || !mat.Equal(got, mat.NewDense(rows, cols, values)) {
			t.Fatalf("%q: got %v, %v", text.String(), got, err)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, text := range savedForms {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := Read("t", data, 0)
		if err != nil {
			return
		}
		for _, column := range table.Columns {
			if column != nil && len(column) != table.Rows {
				t.Fatalf("a column has %d of %d rows", len(column), table.Rows)
			}
		}
		table.Matrix()
	})
}
