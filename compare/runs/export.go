package runs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/scan"
)

// ExportOptions says which scans Export writes, and where. Only Run and Out are required.
type ExportOptions struct {
	Run string
	// Scan picks one of an experiment's scans by its number, and Scans several. With neither, all that count are written.
	Scan        int
	Scans       []int
	Calibration string            // a calibration file that takes the place of the scans' own
	Model       string            // takes the place of the scans' own
	Layers      design.LayerModel // of the simulation; the default is each scan's Parts.Layers
	Out         string            // a new .npz, .csv or .mat file
}

// Exported sums up what Export wrote.
type Exported struct {
	Out        string `json:"out"`
	Scans      int    `json:"scans"`
	Points     int    `json:"points"`
	Complete   bool   `json:"complete"`
	Calibrated bool   `json:"calibrated"` // if not, a scan has volts and no power
	Simulated  bool   `json:"simulated"`
	Saturated  int    `json:"saturated"` // points that have no power, as the detector was above its calibration there
	// Notes say what the file lacks, and why.
	Notes []string `json:"notes"`
}

// Export writes scans, finished or not, for other programs, with their simulation. Points that were not measured are NaN.
// If the context ends first, it leaves no file.
func Export(ctx context.Context, o ExportOptions) (*Exported, error) {
	write := exportFormats[strings.ToLower(filepath.Ext(o.Out))]
	if write == nil {
		return nil, fmt.Errorf("%s: the name must end in .npz, .csv or .mat", o.Out)
	}
	folders, several, err := o.chooseScans()
	if err := cmp.Or(err, safefile.CheckFree(o.Out)); err != nil {
		return nil, err
	}
	if points := pointsIn(folders); points > scan.MaxPoints {
		return nil, fmt.Errorf("the scans hold %d points, and the limit for one file is %d; export them one by one, with Options.Scan=N",
			points, scan.MaxPoints)
	}
	e, err := unlessStopped(ctx, func() (*export, error) { return o.gather(ctx, folders) })
	if err != nil {
		return nil, err
	}
	e.several = several
	if err := safefile.Create(o.Out, func(w io.Writer) error { return write(e, stoppable{ctx, w}) }); err != nil {
		return nil, err
	}
	return e.summary(o.Out), nil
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

// chooseScans also says whether the file is to have the layout for several scans, in which each is marked by its number.
func (o ExportOptions) chooseScans() (chosen []*scan.Folder, several bool, err error) {
	all, err := scan.List(o.Run)
	switch {
	case err != nil:
		return nil, false, err
	case len(all) == 0:
		return nil, false, fmt.Errorf("%s holds no scan yet", o.Run)
	case o.Scans == nil && len(all) == 1 && (o.Scan == 0 || o.Scan == 1 && scan.IsFolder(o.Run)):
		return all, false, nil
	case o.Scans == nil && o.Scan == 0:
		if chosen, err = logbook.CurrentScans(o.Run); err == nil && len(chosen) == 0 {
			err = fmt.Errorf("%s holds only scans that were given up; choose one with Options.Scan=N", o.Run)
		}
		return chosen, true, err
	}
	numbers := o.Scans
	if numbers == nil {
		numbers = []int{o.Scan}
	}
	for _, number := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		i := slices.IndexFunc(all, func(f *scan.Folder) bool { return scan.Number(f.Dir) == number })
		if i < 0 || scan.IsFolder(o.Run) {
			return nil, false, fmt.Errorf("%s has no scan %d; choose one with Options.Scan=1 to %d", o.Run, number, len(all))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, o.Scans != nil, nil
}

// export is what goes into a file.
type export struct {
	scans   []exportedScan
	several bool
}

type exportedScan struct {
	*calibrate.Measurement
	dir         string
	simulations []*mat.Dense // for each patch; nil if the scan has no model or no object
	image       *mat.Dense   // nil if it has no model or no power
	notes       []string
}

func (o ExportOptions) gather(ctx context.Context, folders []*scan.Folder) (*export, error) {
	calibration, err := optionalCalibration(o.Calibration)
	var model *design.Model
	if err == nil && o.Model != "" {
		model, err = design.LoadModel(o.Model)
	}
	if err != nil {
		return nil, err
	}
	scans, err := inParallel(ctx, folders, func(folder *scan.Folder) (s exportedScan, err error) {
		if s.Measurement, err = calibrate.Measure(folder, calibration); err != nil {
			return s, err
		}
		parts, err := LoadParts(folder, model)
		if err != nil {
			return s, err
		}
		if s.dir, parts.Layers = folder.Dir, cmp.Or(o.Layers, parts.Layers); parts.Model != nil && s.Power != nil {
			s.image = designImage(parts.Model.Design, s.Raster)
		}
		if parts.Object != nil && parts.Direction != "" {
			if s.simulations, err = parts.Simulate(ctx, s.Patches...); err != nil { // the readings are worth having all the same
				s.notes = append(s.notes, fmt.Sprintf("%s has no simulation: %v.", s.dir, err))
			}
		}
		return s, nil
	})
	return &export{scans: scans}, err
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

func (e *export) summary(out string) *Exported {
	r := &Exported{Out: out, Scans: len(e.scans), Complete: true, Calibrated: true, Notes: []string{}}
	for _, s := range e.scans {
		saturated := s.Saturated()
		r.Points, r.Saturated, r.Simulated = r.Points+s.Status.Points, r.Saturated+saturated, r.Simulated || s.Header.Simulated
		if r.Notes = append(r.Notes, s.notes...); !s.Status.Complete {
			r.Complete, r.Notes = false, append(r.Notes, s.dir+" is partial; the other points are NaN.")
		}
		if saturated > 0 {
			r.Notes = append(r.Notes, fmt.Sprintf("In %s, %d points saturated the detector, and their power is NaN; scan again with more attenuation.",
				s.dir, saturated))
		}
		if s.Power == nil {
			r.Calibrated, r.Notes = false, append(r.Notes, s.dir+" has no calibration, so there are volts and no power.")
		}
	}
	return r
}
