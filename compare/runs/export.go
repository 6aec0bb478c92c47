package runs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/matfile"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/scan"
)

// ExportOptions says which scan Export writes, and where.
type ExportOptions struct {
	Run         string
	Scan        int    // its number in an experiment that has several
	Calibration string // a calibration file that takes the place of the scan's own
	Out         string // a new .npz, .csv or .mat file
}

// Exported sums up what Export wrote.
type Exported struct {
	Out        string `json:"out"`
	Points     int    `json:"points"`
	Complete   bool   `json:"complete"`
	Calibrated bool   `json:"calibrated"` // if not, there are volts and no power
	Simulated  bool   `json:"simulated"`
	Saturated  int    `json:"saturated"` // points that have no power, as the detector was above its calibration there
}

// Export writes one scan, finished or not, for other programs. Points that were not measured are NaN.
func Export(o ExportOptions) (*Exported, error) { return ExportContext(context.Background(), o) }

// ExportContext is Export, but stops when the context ends, and then leaves no file.
func ExportContext(ctx context.Context, o ExportOptions) (*Exported, error) {
	format := strings.ToLower(filepath.Ext(o.Out))
	if !slices.Contains([]string{".npz", ".csv", ".mat"}, format) {
		return nil, fmt.Errorf("%s: the name must end in .npz, .csv or .mat", o.Out)
	}
	folder, err := chooseScan(o.Run, o.Scan)
	if err := cmp.Or(err, safefile.CheckFree(o.Out)); err != nil {
		return nil, err
	}
	calibration, err := optionalCalibration(o.Calibration)
	if err != nil {
		return nil, err
	}
	m, err := unlessStopped(ctx, func() (*calibrate.Measurement, error) { return calibrate.Measure(folder, calibration) })
	if err != nil {
		return nil, err
	}
	write := func(w io.Writer) error { return exportCSV(w, m) }
	if format != ".csv" {
		archive, err := exportArrays(folder, m)
		if err != nil {
			return nil, err
		}
		write = archive.Write
		if format == ".mat" {
			write = func(w io.Writer) error { return matfile.Write(w, archive) }
		}
	}
	if err := safefile.Create(o.Out, func(w io.Writer) error { return write(stoppable{ctx, w}) }); err != nil {
		return nil, err
	}
	return &Exported{
		Out: o.Out, Points: m.Status.Points, Complete: m.Status.Complete, Calibrated: m.Power != nil, Simulated: m.Header.Simulated, Saturated: m.Saturated(),
	}, nil
}

// stoppable is a writer that fails once its context has ended.
type stoppable struct {
	ctx context.Context
	to  io.Writer
}

func (s stoppable) Write(data []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.to.Write(data)
}

func chooseScan(run string, number int) (*scan.Folder, error) {
	folders, err := scan.List(run)
	if err != nil {
		return nil, err
	}
	if len(folders) == 0 {
		return nil, fmt.Errorf("%s holds no scan yet", run)
	}
	if len(folders) == 1 && (number == 0 || number == 1 && scan.IsFolder(run)) {
		return folders[0], nil
	}
	if i := slices.IndexFunc(folders, func(f *scan.Folder) bool { return scan.Number(f.Dir) == number }); i >= 0 && !scan.IsFolder(run) {
		return folders[i], nil
	}
	return nil, fmt.Errorf("%s holds %d scans; choose one with Options.Scan=1 to %[2]d", run, len(folders))
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// exportArrays gives the patches after the first the suffixes _2, _3 and so on.
func exportArrays(folder *scan.Folder, m *calibrate.Measurement) (ndarray.Archive, error) {
	h := m.Header
	a := ndarray.Archive{
		Arrays: map[string]ndarray.Array{"simulated": ndarray.Scalar(oneIf(h.Simulated)), "complete": ndarray.Scalar(oneIf(m.Status.Complete))},
		Texts:  map[string]string{"scan": h.ID},
	}
	for name, text := range map[string]string{"object": h.Object, "direction": h.Direction} {
		if text != "" {
			a.Texts[name] = text
		}
	}
	for i, patch := range m.Patches {
		suffix := ""
		if i > 0 {
			suffix = fmt.Sprint("_", i+1)
		}
		a.Arrays["x_mm"+suffix], a.Arrays["y_mm"+suffix] = ndarray.Vector(patch.XMM), ndarray.Vector(patch.YMM)
		names, values := readingsOf(patch)
		for k, name := range names {
			a.Arrays[name+suffix] = ndarray.Matrix(values[k])
		}
		if patch.PhaseDeg != nil {
			a.Arrays["phase_deg"+suffix] = ndarray.Matrix(patch.PhaseDeg)
		}
	}
	parts, err := LoadParts(folder, nil)
	if err == nil && parts.Model != nil && m.Power != nil {
		a.Arrays["image"] = ndarray.Matrix(designImage(parts.Model.Design, m.Raster))
	}
	return a, err
}

// designImage is NaN in each pixel that a saturated point touches. The mean of the other points there would be too low.
func designImage(d design.Design, r calibrate.Raster) *mat.Dense {
	power := mat.DenseCopyOf(r.Power)
	for i, flags := range r.Flags {
		if flags&instruments.AboveSpan != 0 {
			power.RawMatrix().Data[i] = math.Inf(1)
		}
	}
	image := compare.DesignImage(d, r.XMM, r.YMM, power)
	for i, value := range image.RawMatrix().Data {
		if math.IsInf(value, 0) {
			image.RawMatrix().Data[i] = math.NaN()
		}
	}
	return image
}

func readingsOf(r calibrate.Raster) (names []string, values []*mat.Dense) {
	if r.Power != nil {
		names, values = append(names, "power"), append(values, r.Power)
	}
	if r.Volts != nil {
		names, values = append(names, "volts"), append(values, r.Volts)
	}
	return names, values
}

// exportCSV writes one point on each line. It holds no text from the user, which a spreadsheet might run.
func exportCSV(w io.Writer, m *calibrate.Measurement) error {
	names, _ := readingsOf(m.Raster)
	line := fmt.Appendf(nil, "x_mm,y_mm,%s,simulated\n", strings.Join(names, ","))
	cell := func(value float64, end byte) { line = append(strconv.AppendFloat(line, value, 'g', -1, 64), end) }
	for _, patch := range m.Patches {
		_, readings := readingsOf(patch)
		for row, y := range patch.YMM {
			for column, x := range patch.XMM {
				cell(x, ',')
				cell(y, ',')
				for _, values := range readings {
					cell(values.At(row, column), ',')
				}
				cell(oneIf(m.Header.Simulated), '\n')
			}
			if _, err := w.Write(line); err != nil {
				return err
			}
			line = line[:0]
		}
	}
	return nil
}
