package runs

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/csvtext"
	"github.com/thzlab/thzlab/internal/matfile"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/scan"
)

// exportFormats has a writer for each extension.
var exportFormats = map[string]func(*export, io.Writer) error{
	".npz": func(e *export, w io.Writer) error { return e.archive().Write(w) },
	".mat": func(e *export, w io.Writer) error { return matfile.Write(w, e.archive()) },
	".csv": (*export).writeCSV,
}

// readings are the values at a patch's points, by name. Those that the scan lacks are nil.
func (s exportedScan) readings(patch int) map[string]*mat.Dense {
	r := s.Patches[patch]
	all := map[string]*mat.Dense{"power": r.Power, "volts": r.Volts, "phase_deg": r.PhaseDeg}
	if s.simulations != nil {
		all["simulation"] = s.simulations[patch]
	}
	return all
}

// facts are the numbers that hold for a whole scan, by name. One that is not known is NaN.
func (s exportedScan) facts() map[string]float64 {
	h := s.Header
	return map[string]float64{
		"simulated": oneIf(h.Simulated), "complete": oneIf(s.Status.Complete), "z_mm": h.ZMM, "frequency_ghz": cmp.Or(h.FrequencyGHz, math.NaN()),
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// archive starts the names of scan 3 with scan_003_, if there are several.
func (e *export) archive() ndarray.Archive {
	a := ndarray.Archive{Arrays: map[string]ndarray.Array{}, Texts: map[string]string{}}
	if !e.several {
		e.scans[0].addTo(a, "")
		return a
	}
	var numbers []float64
	simulated := false
	for _, s := range e.scans {
		s.addTo(a, fmt.Sprintf("scan_%03d_", scan.Number(s.dir)))
		numbers, simulated = append(numbers, float64(scan.Number(s.dir))), simulated || s.Header.Simulated
	}
	a.Arrays["scans"], a.Arrays["simulated"] = ndarray.Vector(numbers), ndarray.Scalar(oneIf(simulated))
	return a
}

// addTo gives the patches after the first the suffixes _2, _3 and so on.
func (s exportedScan) addTo(a ndarray.Archive, prefix string) {
	for name, value := range s.facts() {
		a.Arrays[prefix+name] = ndarray.Scalar(value)
	}
	for name, text := range map[string]string{"scan": s.Header.ID, "object": s.Header.Object, "direction": s.Header.Direction} {
		if text != "" {
			a.Texts[prefix+name] = text
		}
	}
	addMatrix := func(name string, values *mat.Dense) {
		if values != nil {
			raw := values.RawMatrix()
			a.Arrays[prefix+name] = ndarray.Array{Shape: []int{raw.Rows, raw.Cols}, Data: raw.Data}
		}
	}
	for i, patch := range s.Patches {
		suffix := ""
		if i > 0 {
			suffix = fmt.Sprint("_", i+1)
		}
		a.Arrays[prefix+"x_mm"+suffix], a.Arrays[prefix+"y_mm"+suffix] = ndarray.Vector(patch.XMM), ndarray.Vector(patch.YMM)
		for name, values := range s.readings(i) {
			addMatrix(name+suffix, values)
		}
	}
	addMatrix("image", s.image)
}

// writeCSV writes one point on each line, with a column for each kind of reading that any scan has.
func (e *export) writeCSV(w io.Writer) error {
	present := func(names ...string) []string {
		return slices.DeleteFunc(names, func(name string) bool {
			return !slices.ContainsFunc(e.scans, func(s exportedScan) bool { return s.readings(0)[name] != nil })
		})
	}
	columns := slices.Concat(present("power", "volts"), []string{"simulated"}, present("simulation", "phase_deg"))
	if e.several || e.scans[0].Header.ZMM != 0 {
		columns = append(columns, "z_mm")
	}
	heading := "x_mm,y_mm," + strings.Join(columns, ",")
	if e.several {
		columns, heading = append(columns, "frequency_ghz"), heading+",frequency_ghz,scan,direction,object"
	}
	_, err := fmt.Fprintln(w, heading)
	for _, s := range e.scans {
		ending := "\n"
		if e.several {
			ending = "," + csvtext.Line(strconv.Itoa(scan.Number(s.dir)), s.Header.Direction, s.Header.Object)
		}
		for patch := 0; patch < len(s.Patches) && err == nil; patch++ {
			err = s.writePatch(w, patch, columns, ending)
		}
	}
	return err
}

func (s exportedScan) writePatch(w io.Writer, patch int, columns []string, ending string) error {
	number := func(text []byte, value float64) []byte { return strconv.AppendFloat(text, value, 'g', -1, 64) }
	// A column has either a value at each point, or one text for all.
	values, texts := make([]*mat.Dense, len(columns)), make([][]byte, len(columns))
	for i, name := range columns {
		values[i], texts[i] = s.readings(patch)[name], []byte("NaN")
		if fact, isFact := s.facts()[name]; isFact {
			texts[i] = number(nil, fact)
		}
	}
	var lines []byte
	for row, y := range s.Patches[patch].YMM {
		for column, x := range s.Patches[patch].XMM {
			lines = number(append(number(lines, x), ','), y)
			for i := range columns {
				if lines = append(lines, ','); values[i] != nil {
					lines = number(lines, values[i].At(row, column))
				} else {
					lines = append(lines, texts[i]...)
				}
			}
			lines = append(lines, ending...)
		}
		if _, err := w.Write(lines); err != nil {
			return err
		}
		lines = lines[:0]
	}
	return nil
}
