package runs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/parallel"
	"github.com/thzlab/thzlab/scan"
)

// evidence is what some run folders hold for comparison.
type evidence struct {
	model        *design.Model
	modelName    string
	layers       design.LayerModel
	scans        []compare.Scan
	simulated    bool
	calibrations []*calibrate.Calibration
	notes        []string
	provenance   [][]string
	identity     identity
}

// The advice with which an error may end. A command or a script adds how to follow it.
var (
	ErrNameModel     = errors.New("name the stack's model")
	ErrImportModel   = errors.New("import it again with its model")
	ErrImportSubject = errors.New("import it again with its object and direction")
)

// maxComparedPoints bounds the memory that the scans of one comparison take.
const maxComparedPoints = 2 * scan.MaxPoints

func gatherEvidence(ctx context.Context, o Options) (*evidence, error) {
	e := &evidence{notes: []string{}, provenance: [][]string{provenanceHeadings}}
	calibration, err := optionalCalibration(o.Calibration)
	if err != nil {
		return nil, err
	}
	folders, err := e.imageFolders(o.Runs)
	if err != nil {
		return nil, err
	}
	if e.modelName = o.Model; o.Model != "" {
		e.model, err = design.LoadModel(o.Model)
	} else {
		err = e.findModel(folders)
	}
	if err != nil {
		return nil, err
	}
	// Reading the journals is most of a comparison whose envelope is cached.
	measurements, err := inParallel(ctx, folders, func(f *scan.Folder) (*calibrate.Measurement, error) { return calibrate.Measure(f, calibration) })
	if err != nil {
		return nil, err
	}
	toOneUnit(measurements)
	for i, folder := range folders {
		if err := e.add(folder, measurements[i], o); err != nil {
			return nil, err
		}
	}
	if samples := e.identity.samples; len(samples) > 1 {
		e.notes = append(e.notes, fmt.Sprintf("The scans are of %d samples (%s), but were judged as one stack.", len(samples), firstFew(samples)))
	}
	return e, nil
}

func optionalCalibration(path string) (*calibrate.Calibration, error) {
	if path == "" {
		return nil, nil
	}
	return calibrate.Load(path)
}

// imageFolders lists the runs' scans of objects, each once, without an experiment's attempts that were redone.
func (e *evidence) imageFolders(runs []string) (images []*scan.Folder, err error) {
	var opened []string
	for _, dir := range runs {
		if info, err := os.Stat(dir); err == nil && info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is a file, and not a run's folder; a scan from another program is first imported: thzlab import %[1]s --out RUN", dir)
		}
		opened = append(opened, runsIn(dir)...)
	}
	for _, run := range opened {
		folders, err := logbook.CurrentScans(run)
		if err != nil {
			return nil, err
		}
		for _, folder := range folders {
			switch h := folder.Header; {
			case slices.ContainsFunc(images, func(other *scan.Folder) bool { return other.Header.ID == h.ID }):
			case h.Object == instruments.OpenBeam || h.Object == instruments.AlignmentTarget:
				e.notes = append(e.notes, folder.Dir+" is left out: it shows no object.")
			default:
				images = append(images, folder)
			}
		}
	}
	return images, checkImageFolders(images)
}

// runsIn opens a plain folder to the scans and experiments that lie directly in it. Anything else stands for itself.
func runsIn(dir string) (runs []string) {
	if len(logbook.ScanDirs(dir)) == 0 && !logbook.IsExperiment(dir) {
		entries, _ := os.ReadDir(dir) // reading it as a run reports the error
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && (len(logbook.ScanDirs(path)) > 0 || logbook.IsExperiment(path)) {
				runs = append(runs, path)
			}
		}
	}
	if runs == nil {
		return []string{dir}
	}
	return runs
}

func checkImageFolders(images []*scan.Folder) error {
	switch points := pointsIn(images); {
	case len(images) == 0:
		return errors.New("the runs hold no scan of an object; name a folder made by scan, run or import")
	case len(images) > compare.MaxScans:
		return fmt.Errorf("the runs hold %d scans; name at most %d", len(images), compare.MaxScans)
	case points > maxComparedPoints:
		return fmt.Errorf("the scans hold %d points; the limit is %d, so compare fewer at a time", points, maxComparedPoints)
	}
	return nil
}

func pointsIn(folders []*scan.Folder) (points int) {
	for _, folder := range folders {
		if h := folder.Header; h.Import != nil {
			points += h.Import.Points
		} else {
			points += h.Plan.Points()
		}
	}
	return points
}

// inParallel does a job for each folder, on all cores. The error is that of the first bad folder.
func inParallel[Folder, T any](ctx context.Context, folders []Folder, job func(Folder) (T, error)) ([]T, error) {
	results, errs := make([]T, len(folders)), make([]error, len(folders))
	err := parallel.Do(ctx, runtime.GOMAXPROCS(0), len(folders), func() (func(int) error, error) {
		return func(i int) error {
			results[i], errs[i] = job(folders[i])
			return nil
		}, nil
	})
	return results, cmp.Or(err, cmp.Or(errs...))
}

// findModel takes the model from the folders that have one, which must agree.
func (e *evidence) findModel(folders []*scan.Folder) error {
	var first []byte
	for _, folder := range folders {
		data, err := folder.File(scan.ModelFile)
		if err != nil {
			return err
		}
		if data == nil || bytes.Equal(data, first) {
			continue
		}
		model, err := design.DecodeModel(folder.Path(scan.ModelFile), data)
		if err != nil {
			return err
		}
		name := cmp.Or(folder.Header.Model, model.Design.Name)
		if e.model == nil {
			e.model, e.modelName, first = model, name, data
		} else if !sameStack(model, e.model) {
			return fmt.Errorf("%s is of another stack than the scans before it (%s, not %s); compare them apart, or %w",
				folder.Dir, name, e.modelName, ErrNameModel)
		}
	}
	if e.model == nil {
		return fmt.Errorf("%s does not say which stack was scanned; %w", folders[0].Dir, ErrNameModel)
	}
	return nil
}

// sameStack compares all that a simulation depends on, and not how the models were named or trained.
func sameStack(a, b *design.Model) bool {
	optics := func(d design.Design) design.Design {
		d.Name, d.Training, d.Vaccination, d.Layers.Model = "", design.Training{}, design.Vaccination{}, ""
		return d
	}
	return layersHash(a) == layersHash(b) && reflect.DeepEqual(optics(a.Design), optics(b.Design))
}

// layersHash identifies a model by what was printed.
func layersHash(model *design.Model) string {
	hash := sha256.New()
	for _, layer := range model.ThicknessMM {
		_ = binary.Write(hash, binary.LittleEndian, metric.Pixels(layer))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// partsOf loads what a scan looked at, at the size of the model's input.
func (e *evidence) partsOf(folder *scan.Folder) (Parts, error) {
	h := folder.Header
	parts, err := LoadParts(folder, e.model)
	switch {
	case err != nil && h.Import != nil && h.Model == "":
		return parts, fmt.Errorf("%w, or %w", err, ErrImportModel)
	case err != nil:
		return parts, err
	case parts.Direction == "" || parts.Object == nil:
		return parts, fmt.Errorf("%s does not say what was scanned; %w", folder.Dir, ErrImportSubject)
	}
	return parts, nil
}

func (e *evidence) add(folder *scan.Folder, m *calibrate.Measurement, o Options) error {
	h, ownScale := folder.Header, o.SeparateScales
	parts, err := e.partsOf(folder)
	if err := cmp.Or(err, m.RequirePower(folder.Dir)); err != nil {
		return err
	}
	layers := cmp.Or(o.Layers, parts.Layers)
	if e.layers = cmp.Or(e.layers, layers); layers != e.layers {
		return fmt.Errorf("of %s and %s only one comes from the first release's twin, whose layers were thin; compare them apart", e.scans[0].Name, folder.Dir)
	}
	s := parts.asScan(m.Patches)
	s.Name, s.ObjectName = folder.Dir, filepath.Base(h.Object)
	s.RelativeNoise, s.FloorPower, s.AtFloor = m.RelativeNoise, m.FloorPower, m.AtFloor()
	if strings.HasPrefix(h.Object, "digit:") { // a file may hold a sum already
		s.Objects = 1 + strings.Count(h.Object, "+")
	}
	calibrationID := "none"
	if c := m.Calibration; c != nil {
		calibrationID = c.ID
		if !slices.ContainsFunc(e.calibrations, func(other *calibrate.Calibration) bool { return other.ID == c.ID }) {
			e.calibrations = append(e.calibrations, c)
		}
	}
	switch {
	case ownScale:
		s.Scale = folder.Dir
	case m.Drift == "open-beam":
		s.Scale = m.Drift
	case m.Calibration == nil && h.Import == nil: // a linear detector's own scale, which is no imported scan's
		s.Scale = "volts of " + h.Instruments.LockIn
	default:
		s.Scale = calibrationID
	}
	s.Absolute = !ownScale && (m.Drift == "open-beam" || m.Calibration != nil)
	for _, warning := range m.Status.Warnings {
		e.notes = append(e.notes, folder.Dir+": "+warning)
	}
	e.scans, e.simulated = append(e.scans, s), e.simulated || h.Simulated
	e.provenance = append(e.provenance, provenanceOf(folder.Dir, m, parts.Probe, calibrationID))
	e.identity.add(folder)
	return nil
}
