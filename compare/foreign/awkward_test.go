package foreign

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/internal/matfile"
	"github.com/thzlab/thzlab/internal/ndarray"
)

func describe(s *Scan) string {
	return fmt.Sprintf("%.6g %.6g %.6g", s.XMM, s.YMM, s.Values.RawMatrix().Data)
}

func scaled(length float64, separator string) func(x, y, p float64) string {
	return func(x, y, p float64) string { return fmt.Sprint(x*length, separator, y*length, separator, p) }
}

func reading(convert func(float64) float64) func(x, y, p float64) string {
	return func(x, y, p float64) string { return plain(x, y, convert(p)) }
}

func toDB(p float64) float64 { return 10 * math.Log10(p) }

func matFile(archive ndarray.Archive) string {
	var file bytes.Buffer
	_ = matfile.Write(&file, archive)
	return file.String()
}

const lvmStart = "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDecimal_Separator\t,\nTime\t10:00:00,5\n***End_of_Header***\t\n"

// lvmSegment has the header that LabVIEW writes, and a column of times if the rows bring one.
func lvmSegment(samples int, unit string, names []string, rows string) string {
	each := func(key, value string) string { return key + strings.Repeat("\t"+value, len(names)) + "\t\n" }
	return "\t\n" + fmt.Sprintf("Channels\t%d%s\n", len(names), strings.Repeat("\t", len(names))) + each("Samples", fmt.Sprint(samples)) +
		each("Y_Unit_Label", unit) + each("X_Dimension", "Time") + each("X0", "0,0E+0") + each("Delta_X", "1,000000") +
		"***End_of_Header***\t\nX_Value\t" + strings.Join(names, "\t") + "\tComment\n" + rows
}

func lvmByRow(names []string, row func(x, y, p float64) string) string {
	file := lvmStart
	for y := range 3 {
		rows := ""
		for x := range 4 {
			rows += row(float64(x-1), float64(2*y-2), float64(1+x+10*y)) + "\n"
		}
		file += lvmSegment(4, "", names, rows)
	}
	return file
}

var (
	steps        = Options{StepMM: 1, StepYMM: 2, OriginMM: [2]float64{-0.5, 0}}
	sampleMatrix = "1,2,3,4\n11,12,13,14\n21,22,23,24\n"
)

func awkwardForms() map[string]form {
	power := grid(1, 2, 3, 4, 11, 12, 13, 14, 21, 22, 23, 24)
	x, y := ndarray.Vector([]float64{-1, 0, 1, 2}), ndarray.Vector([]float64{-2, 0, 2})
	tabbed := func(x, y, p float64) string { return fmt.Sprintf("\t%g,000\t%g,000\t%g,000", x, y, p) }
	timed := func(x, y, p float64) string { return fmt.Sprint(x+1, ",0", tabbed(x, y, p)) }
	untitled := []string{"Untitled", "Untitled 1", "Untitled 2"}
	return map[string]form{
		"header with another separator": {file: listed("a title\nX stage [um], Y stage [um], Power [W]", scaled(1000, "\t"))},
		"a comment below the header":    {file: listed("x/cm y/cm p\n# taken today", scaled(0.1, " "))},
		"a unit within the name":        {file: listed("x_nm_read,Ynm,p", scaled(1e6, ","))},
		"Origin's three rows":           {file: listed("x,y,signal\nmm,mm,dBm\n,,scan 3", reading(toDB))},
		"dBV":                           {file: listed("x,y,R (dBV)", reading(toDB))},
		"a wavelength is no unit":       {file: listed("# at 750 um and 10 dB in lab 2", plain)},
		"a marker's frequency": {file: listed("x,y,frequency_hz,p", func(x, y, p float64) string {
			return fmt.Sprint(x, ",", y, ",", 220+int(p)%2, ",", p)
		})},
		"rows of NaN":             {file: listed("x,y,p", plain) + "nan,nan,nan\nnan,nan,nan\n"},
		"rows of zeros":           {file: listed("x,y,p", plain) + "0,0,0\n0,0,0\n"},
		"one row of zeros":        {file: listed("x,y,p", plain) + "0,0,0\n"},
		"numbers for names":       {listed(",,210", plain), Options{X: "1", Y: "2", Value: "3"}},
		"pivot by x":              {file: "x,-2,0,2\n-1,1,11,21\n0,2,12,22\n1,3,13,23\n2,4,14,24\n"},
		"a corner's unit":         {file: "y_cm,-0.1,0,0.1,0.2\n-0.2,1,2,3,4\n0,11,12,13,14\n0.2,21,22,23,24\n"},
		"pivot with a line for x": {file: ",p,p,p\ny,-2,0,2\nx,,,\n-1,1,11,21\n0,2,12,22\n1,3,13,23\n2,4,14,24\n"},
		"a title that names y":    {file: listed("Y stage mended", scaled(1, " "))},
		"a level beside a phase":  {file: listed("x,y,SignaldBm,Phase", func(x, y, p float64) string { return plain(x, y, toDB(p)) + fmt.Sprint(",", p) })},
		"two pitches":             {sampleMatrix, steps},

		"lvm without times": {file: lvmStart + lvmSegment(12, "", untitled, listed("", tabbed)[1:])},
		"lvm with times":    {file: lvmStart + lvmSegment(12, "", untitled, listed("", timed)[1:])},
		"lvm with units": {file: lvmStart + lvmSegment(12, "cm", []string{"x", "y", "p (W)"}, listed("", func(x, y, p float64) string {
			return strings.ReplaceAll("\t"+scaled(0.1, "\t")(x, y, p), ".", ",")
		})[1:])},
		"lvm of a matrix":        {lvmStart + lvmSegment(3, "", strings.Fields("a b c d"), "0\t1\t2\t3\t4\n1\t11\t12\t13\t14\n2\t21\t22\t23\t24\n"), steps},
		"lvm by row":             {file: lvmByRow([]string{"x", "y", "p"}, tabbed)},
		"lvm by row, no names":   {file: lvmByRow(untitled, timed)},
		"lvm by row, no axes":    {lvmByRow(untitled[:1], func(_, _, p float64) string { return fmt.Sprint("\t", p) }), steps},
		"lvm by row, with times": {lvmByRow(untitled[:1], func(x, _, p float64) string { return fmt.Sprint(p*p, "\t", p) }), steps},
		"lvm by row, one header": {lvmStart + lvmSegment(4, "", untitled[:1], "\t"+strings.Join(strings.FieldsFunc(sampleMatrix, isBreak), "\n\t")), steps},

		"mat with axes":   {file: matFile(ndarray.Archive{Arrays: map[string]ndarray.Array{"x": x, "y": y, "P": power}})},
		"mat of a matrix": {matFile(ndarray.Archive{Arrays: map[string]ndarray.Array{"data": power, "f": ndarray.Scalar(400)}}), steps},
		"trailing planes": {npz(map[string]ndarray.Array{"x": x, "y": y, "p": power.Gather([]int{3, 4, 2}, []int{4, 1, 0}, 0)}), Options{Plane: 2}},
	}
}

func isBreak(r rune) bool { return r == ',' || r == '\n' }

func TestAwkwardFormsReadAlike(t *testing.T) {
	for name, f := range awkwardForms() {
		f.options.FieldMM = 36
		if s, err := readOne("f", []byte(f.file), f.options); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := describe(s); got != wantSample {
			t.Errorf("%s: got %s, want %s", name, got, wantSample)
		}
	}
}

// Each file is refused, and then read rightly with the option that the refusal names.
func TestTheAdviceWorks(t *testing.T) {
	x, y := ndarray.Vector([]float64{-0.1, 0, 0.1, 0.2}), ndarray.Vector([]float64{-0.2, 0, 0.2})
	withUnit := ndarray.Archive{
		Arrays: map[string]ndarray.Array{"x": x, "y": y, "p": grid(1, 2, 3, 4, 11, 12, 13, 14, 21, 22, 23, 24)},
		Texts:  map[string]string{"unit": "cm"},
	}
	matrix := steps
	matrix.Layout = "matrix"
	for name, c := range map[string]struct {
		file          string
		before, after Options
		advice        string
	}{
		"a legend":          {listed("# Column 1: X position (cm)\n# Column 2: Y position (cm)", scaled(0.1, ",")), Options{}, Options{Unit: "cm"}, "Unit"},
		"a short legend":    {listed("% 1 - X (cm)\n% 2 - Y (cm)", scaled(0.1, " ")), Options{}, Options{Unit: "cm"}, "Unit"},
		"a footer":          {listed("x,y,p", scaled(1/25.4, ",")) + "All positions in inches\n", Options{FieldMM: 1}, Options{Unit: "in"}, "Unit"},
		"a title that fits": {listed("positions in cm", scaled(0.1, " ")), Options{}, Options{Unit: "cm"}, "Unit"},
		"the step's unit":   {listed("step 0.1 cm", scaled(0.1, ",")), Options{}, Options{Unit: "cm"}, "Unit"},
		"a column of units": {listed("", func(x, y, p float64) string { return fmt.Sprint(x/10, " cm ", y/10, " cm ", p) }),
			Options{}, Options{Unit: "cm"}, "Unit"},
		"a text in a mat": {matFile(withUnit), Options{}, Options{Unit: "cm"}, "Unit"},
		"too wide":        {listed("x,y,p", scaled(1000, ",")), Options{FieldMM: 36}, Options{Unit: "um"}, "Unit"},
		"too narrow":      {listed("x,y,p", scaled(0.001, ",")), Options{FieldMM: 36}, Options{Unit: "m"}, "Unit"},
		"an amplitude":    {listed("x,y,Amplitude", reading(math.Sqrt)), Options{}, Options{Scale: "amplitude"}, "Scale=amplitude"},
		"a field's unit":  {listed("x,y,signal (V/m)", reading(math.Sqrt)), Options{}, Options{Scale: "amplitude"}, "Scale=amplitude"},
		"a level":         {listed("x,y,power level", reading(toDB)), Options{}, Options{Scale: "db"}, "Scale=db"},
		"dB in a comment": {listed("# power in dBm\nx,y,power", reading(toDB)), Options{}, Options{Scale: "db"}, "Scale=db"},
		"scan_dB.csv":     {listed("", reading(toDB)), Options{}, Options{Scale: "db"}, "Scale=db"},
		"a signed field": {listed("", reading(func(p float64) float64 { return math.Sqrt(p) * math.Pow(-1, p) })),
			Options{}, Options{Scale: "amplitude"}, "Scale=amplitude"},
		"y first": {listed("# first Y and then X", func(x, y, p float64) string { return plain(y, x, p) }),
			Options{}, Options{X: "2", Y: "1"}, "X"},
		"row and column":       {listed("row,col,p", func(x, y, p float64) string { return plain(y, x, p) }), Options{}, Options{X: "col", Y: "row"}, "X"},
		"a step for points":    {listed("", plain), Options{StepMM: 1}, Options{}, "StepMM would have no effect"},
		"a column of a matrix": {sampleMatrix, Options{Layout: "matrix", StepMM: 1, Real: "1", Imag: "2"}, matrix, "Real would have no effect"},
		"repeats of a matrix":  {sampleMatrix, Options{StepMM: 1, Repeats: "mean"}, steps, "Repeats would have no effect"},
	} {
		fileName := name
		if !strings.Contains(name, ".") {
			fileName = "f" // as a file's name counts too
		}
		if _, err := readOne(fileName, []byte(c.file), c.before); !strings.Contains(fmt.Sprint(err), "Options."+c.advice) {
			t.Errorf("%s: got %v, want %q", name, err, c.advice)
		}
		if s, err := readOne(fileName, []byte(c.file), c.after); err != nil || describe(s) != wantSample {
			t.Errorf("%s, as advised: got %v, %v", name, s, err)
		}
	}
}

// beam writes 8 x 8 points, each through a function that also has its number.
func beam(header string, row func(i int, x, y, power float64) string) []byte {
	lines := []string{header}
	for i := range 64 {
		x, y := float64(32+i%8), float64(32+i/8)
		lines = append(lines, row(i, x, y, beamPower(i)))
	}
	return []byte(strings.Join(lines, "\n"))
}

func beamPower(i int) float64 {
	return math.Round(5000 / (1 + math.Hypot(float64(i%8)-1.2, float64(i/8)-3.4)))
}

func TestWhatIsNoReadingIsMissing(t *testing.T) {
	const stopped = 43
	then := func(filler float64) func(int) float64 {
		return func(i int) float64 {
			if i < stopped {
				return beamPower(i)
			}
			return filler
		}
	}
	for name, value := range map[string]func(int) float64{"zeros": then(0), "a mark": then(-999), "SCPI": then(9.91e37)} {
		list := beam("x,y,p", func(i int, x, y, _ float64) string { return plain(x, y, value(i)) })
		matrix := ""
		for i := range 64 {
			matrix += fmt.Sprint(value(i), ",,,,,,,\n"[i%8:][:1])
		}
		for file, o := range map[string]Options{string(list): {}, matrix: {StepMM: 1}} {
			s, err := readOne(name, []byte(file), o)
			if err != nil {
				t.Fatal(err)
			}
			for i, got := range s.Values.RawMatrix().Data {
				if math.IsNaN(got) != (i >= stopped) || i < stopped && got != beamPower(i) {
					t.Fatalf("%s: point %d is %v", name, i, got)
				}
			}
		}
	}
	for file, missing := range map[string]int{
		strings.Replace(listed("x,y,p (dB)", reading(func(p float64) float64 { return -p })), "-12", "-999", 1): 5,
		strings.NewReplacer(",23", ",0", ",24", ",0").Replace(listed("x,y,p", plain)):                           10,
	} {
		if s, err := readOne("f", []byte(file), Options{}); err != nil || !math.IsNaN(s.Values.RawMatrix().Data[missing]) {
			t.Errorf("got %v, %v", s, err)
		}
	}
	dark := beam("x,y,p", func(_ int, x, y, p float64) string { return plain(x, y, max(0, p-1100)) })
	if s, err := readOne("f", dark, Options{}); err != nil || floats.HasNaN(s.Values.RawMatrix().Data) {
		t.Errorf("a dark ground was taken for filler: %v", err)
	}
}

func TestGroupedThousands(t *testing.T) {
	for mark, decimal := range map[string]string{".": "comma", ",": "point"} {
		file := beam("x;y;counts", func(_ int, x, y, p float64) string {
			if p < 1000 {
				return fmt.Sprint(x, ";", y, ";", p)
			}
			return fmt.Sprintf("%g;%g;%d%s%03d", x, y, int(p)/1000, mark, int(p)%1000)
		})
		if _, err := readOne("f", file, Options{}); !strings.Contains(fmt.Sprint(err), "Options.Decimal") {
			t.Errorf("%s: %v", mark, err)
		}
		if s, err := readOne("f", file, Options{Decimal: decimal}); err != nil || s.Values.At(3, 1) != beamPower(25) {
			t.Errorf("%s: got %v, %v", mark, s, err)
		}
	}
}

func TestASnakeIsNoticed(t *testing.T) {
	file := ""
	for i := range 64 {
		file += fmt.Sprint(beamPower(i^(i/8%2*7)), ",,,,,,,\n"[i%8:][:1])
	}
	if _, err := readOne("f", []byte(file), Options{StepMM: 1}); !strings.Contains(fmt.Sprint(err), "Options.Order=snake") {
		t.Error(err)
	}
	if s, err := readOne("f", []byte(file), Options{StepMM: 1, Order: "snake"}); err != nil || s.Values.At(3, 1) != beamPower(25) {
		t.Errorf("got %v, %v", s, err)
	}
}

func TestUnitsOfReadings(t *testing.T) {
	for header, want := range map[string]float64{"P (mW)": 1e-3, "power_uW": 1e-6, "Power [dBm]": 1e-3, "power": 0} {
		if s, err := readOne("f", []byte(listed("x,y,"+header, plain)), Options{}); err != nil || s.PowerUnit != want {
			t.Errorf("%s: got %v, %v", header, s, err)
		}
	}
	for header, scale := range map[string]string{"R (mV)": "volts", "R": "millivolts"} {
		file := listed("x,y,"+header, reading(func(p float64) float64 { return 1000 * p }))
		if s, err := readOne("f", []byte(file), Options{Scale: scale}); err != nil || !s.Volts || describe(s) != wantSample {
			t.Errorf("%s: got %v, %v", header, s, err)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	flat := string(beam("", func(_ int, _, _, p float64) string { return fmt.Sprint(p, " ", -p) }))
	square := "# step: 0.5\n" + strings.Repeat("5,1,4,1,5\n", 5)
	for _, c := range []struct {
		file    string
		options Options
		want    string
	}{
		{string(beam("0,0,1", func(_ int, x, y, p float64) string { return plain(x, y, p) })), Options{}, "the point at (0, 0)"},
		{flat, Options{StepMM: 1}, "a list without coordinates"},
		{strings.Repeat("5 1 4 1 5 9\n2 7 1 8 2 8\n", 32), Options{StepMM: 1}, "a list without coordinates"},
		{"n,x,y\n1,0,0\n2,0,1\n3,1,0\n4,1,1\n", Options{}, "no column is left for the readings"},
		{listed("x,y,a,p", func(x, y, p float64) string { return fmt.Sprint(x, " mm,", y, ",", x, ",", p) }), Options{}, "no plain numbers"},
		{string(beam("34.4,35.5,1", func(_ int, x, y, p float64) string { return plain(x, y, p) })), Options{}, "the point at (34.4, 35.5)"},
		{string(beam(strings.Repeat("0,0,1\n", 9), func(_ int, x, y, p float64) string { return plain(x, y, p) })), Options{}, "the point at (0, 0)"},
		{strings.Replace(listed("x,y,p", plain), ",12", ",-5", 1), Options{}, "marks a missing point"},
		{square, Options{FieldMM: 4}, "Options.StepMM"},
		{listed("x,y,p (dBm)", plain), Options{Scale: "volts"}, "no known voltage"},
		{listed("x,y,Re,Im", func(x, y, p float64) string { return plain(x, y, p) + ",1" }), Options{Scale: "db"}, "is an amplitude"},
		{"\x89HDF\r\n\x1a\n", Options{}, "HDF5"},
		{"MATLAB 7.3 MAT-file", Options{}, "-v7"},
		{"Gwyddion Simple Field 1.0\nXRes = 9\n", Options{}, "Gwyddion"},
		{"TDSm\x0e\x00", Options{}, "TDMS"},
		{"\x00\x00\x00\x001,2,3\n4,5,6\n", Options{}, "neither UTF-8 text"},
		{"\x89PNG", Options{}, "a picture"},
	} {
		if _, err := readOne("f", []byte(c.file), c.options); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestTheCollectionOfAwkwardScans(t *testing.T) {
	const folder = "../../../shared/data/awkward/scans/"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the collection of awkward files is absent:", err)
	}
	read := func(name string, o Options) (*Scan, error) {
		data, err := os.ReadFile(folder + name)
		if err != nil {
			t.Fatal(err)
		}
		o.FieldMM = 36
		return readOne(name, data, o)
	}
	type wanted struct {
		options Options
		factor  float64 // over the truth
		missing int
	}
	pitches := Options{StepMM: 1.5, StepYMM: 2}
	for _, group := range []struct {
		truth   string
		options Options
		files   map[string]wanted
	}{
		{"truth.npz", Options{}, map[string]wanted{
			"comma-header-tab-rows.txt": {factor: 1}, "no-time-column.lvm": {factor: 1}, "marker-frequency.csv": {factor: 1}, "points.mat": {factor: 1},
			"matrix-no-time-column.lvm": {pitches, 1, 0}, "unequal-pitch.txt": {pitches, 1, 0}, "unmeasured-nan-rows.dat": {Options{}, 1, 14},
			"spectra-map.xyz": {Options{X: "1", Y: "2", Value: "3"}, 1, 0},
		}},
		{"amplitude.csv", Options{Scale: "amplitude"}, map[string]wanted{
			"dbv.csv": {factor: 1e5}, "origin.dat": {factor: 1e5}, "pivot_xy.csv": {factor: 1}, "scpi.csv": {Options{}, 1, 1},
			"thou_counts.csv": {Options{Decimal: "comma"}, 1e5, 0},
		}},
	} {
		truth, err := read(group.truth, group.options)
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range group.files {
			s, err := read(name, want.options)
			if err != nil || !floats.Equal(s.XMM, truth.XMM) || !floats.Equal(s.YMM, truth.YMM[:len(s.YMM)]) {
				t.Errorf("%s: got %v, %v", name, s, err)
				continue
			}
			right := 0
			for i, got := range s.Values.RawMatrix().Data {
				if math.Abs(got/want.factor-truth.Values.RawMatrix().Data[i]) < 2e-5 {
					right++
				}
			}
			if points := len(truth.XMM)*len(truth.YMM) - want.missing; right != points {
				t.Errorf("%s: %d of %d points are right", name, right, points)
			}
		}
	}
	for name, c := range map[string]struct {
		options Options
		want    string
	}{
		"one-parked-point.csv": {want: "(0, 0)"}, "amplitude.csv": {want: "Scale=amplitude"}, "thou_counts.csv": {want: "Decimal"},
		"points.h5": {want: "HDF5"}, "image.h5": {want: "HDF5"}, "field.gsf": {want: "Gwyddion"},
		"interleaved-re-im.txt": {Options{StepMM: 1.5, Layout: "matrix", Real: "1", Imag: "2"}, "no effect"},
		"flat-db-phase.dat":     {Options{StepMM: 1.5, Scale: "db"}, "a list without coordinates"},
	} {
		if _, err := read(name, c.options); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
