package runs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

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
}

// maxComparedPoints bounds the memory that the scans of one comparison take.
const maxComparedPoints = 2 * scan.MaxPoints

func gatherEvidence(ctx context.Context, o Options) (*evidence, error) {
	e := &evidence{notes: []string{}, provenance: [][]string{{"scan", "object", "taken (UTC)", "how", "probe", "calibration", "program"}}}
	calibration, err := optionalCalibration(o.Calibration)
	if err != nil {
		return nil, err
	}
	folders, err := e.imageFolders(o.Runs)
	if err != nil {
		return nil, err
	}
	if e.layers, err = commonLayers(folders, o.Layers); err != nil {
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
	// Reading the journals is most of a comparison whose envelope is cached. The error is that of the first bad folder.
	measurements, errs := make([]*calibrate.Measurement, len(folders)), make([]error, len(folders))
	err = parallel.Do(ctx, runtime.GOMAXPROCS(0), len(folders), func() (func(int) error, error) {
		return func(i int) error {
			measurements[i], errs[i] = calibrate.Measure(folders[i], calibration)
			return nil
		}, nil
	})
	if err := cmp.Or(err, cmp.Or(errs...)); err != nil {
		return nil, err
	}
	toOneUnit(measurements)
	for i, folder := range folders {
		if err := e.add(folder, measurements[i], o.SeparateScales); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// commonLayers is the layer model that was asked for, or else the one that the scans share.
func commonLayers(folders []*scan.Folder, asked design.LayerModel) (design.LayerModel, error) {
	layers := layersOf(folders[0].Header)
	for _, folder := range folders {
		if asked == "" && layersOf(folder.Header) != layers {
			return "", fmt.Errorf("of %s and %s only one comes from the first release's twin, whose layers were thin; compare them apart", folders[0].Dir, folder.Dir)
		}
	}
	return cmp.Or(asked, layers), nil
}

func optionalCalibration(path string) (*calibrate.Calibration, error) {
	if path == "" {
		return nil, nil
	}
	return calibrate.Load(path)
}

// imageFolders lists the runs' scans of objects, each once, without an experiment's attempts that were redone.
func (e *evidence) imageFolders(runs []string) (images []*scan.Folder, err error) {
	for _, run := range runs {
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

func checkImageFolders(images []*scan.Folder) error {
	points := 0
	for _, folder := range images {
		if h := folder.Header; h.Import != nil {
			points += h.Import.Points
		} else {
			points += h.Plan.Points()
		}
	}
	switch {
	case len(images) == 0:
		return errors.New("the runs hold no scan of an object; name a folder made by scan, run or import")
	case len(images) > compare.MaxScans:
		return fmt.Errorf("the runs hold %d scans; name at most %d", len(images), compare.MaxScans)
	case points > maxComparedPoints:
		return fmt.Errorf("the scans hold %d points; the limit is %d, so compare fewer at a time", points, maxComparedPoints)
	}
	return nil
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
			return fmt.Errorf("%s is of another stack than the scans before it (%s, not %s); compare them apart, or name one model with --model", folder.Dir, name, e.modelName)
		}
	}
	if e.model == nil {
		return fmt.Errorf("%s does not say which stack was scanned; name it with --model", folders[0].Dir)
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
		return parts, fmt.Errorf("%w, or import it again with --model", err)
	case err != nil:
		return parts, err
	case parts.Direction == "" || parts.Object == nil && !isBuiltInObject(h.Object):
		return parts, fmt.Errorf("%s does not say what was scanned; import it again with --object and --direction", folder.Dir)
	case parts.Object == nil: // imported without a model
		parts.Object, err = design.LoadObject(h.Object, e.model.Design)
	}
	return parts, err
}

// isBuiltInObject recognises the bare beam, a digit, or a sum of digits.
func isBuiltInObject(spec string) bool {
	notDigit := func(part string) bool { return !strings.HasPrefix(part, "digit:") }
	return spec == design.NoObject || !slices.ContainsFunc(strings.Split(spec, "+"), notDigit)
}

func (e *evidence) add(folder *scan.Folder, m *calibrate.Measurement, ownScale bool) error {
	h := folder.Header
	parts, err := e.partsOf(folder)
	if err := cmp.Or(err, m.RequirePower(folder.Dir)); err != nil {
		return err
	}
	s := compare.Scan{Name: folder.Dir, ObjectName: filepath.Base(h.Object), Object: parts.Object, Direction: parts.Direction,
		XMM: m.XMM, YMM: m.YMM, Power: m.Power, Probe: parts.Probe, Illumination: parts.Illumination, WavelengthMM: parts.WavelengthMM,
		RelativeNoise: m.RelativeNoise, FloorPower: m.FloorPower, AtFloor: m.AtFloor(), MorePatches: m.Patches[1:]}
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
	e.provenance = append(e.provenance, []string{folder.Dir + " (" + h.ID + ")", h.Object + ", " + h.Direction,
		h.Created.UTC().Format(time.DateTime), howTaken(m), describeProbe(parts.Probe), calibrationID, h.Program})
	return nil
}

func howTaken(m *calibrate.Measurement) string {
	h, size := m.Header, fmt.Sprintf("%d x %d points", len(m.XMM), len(m.YMM))
	if h.Import != nil {
		return fmt.Sprintf("%s imported from %s: %s", size, h.Import.Source, h.Import.Note)
	}
	return fmt.Sprintf("%s scan of %s on %s (%s) at %g GHz, %g dB, %g ms; drift reference: %s; origin: %s; %d faults", h.Plan.Mode, size,
		h.Bench, h.Instruments.LockIn, h.FrequencyGHz, h.AttenuationDB, h.LockIn.TimeConstantMS, m.Drift, h.FrameSource, m.Status.Faults)
}

func describeProbe(p design.Probe) string {
	if p.Kind == "" || p.Kind == design.ProbePoint {
		return design.ProbePoint
	}
	return fmt.Sprintf("%s, %g mm", p.Kind, p.SizeMM)
}
