package thzlab

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// evidence is what some run folders hold for comparison.
type evidence struct {
	model        *design.Model
	modelName    string
	scans        []compare.Scan
	simulated    bool
	calibrations []*calibrate.Calibration
	notes        []string
	provenance   [][]string
}

func gatherEvidence(o CompareOptions) (*evidence, error) {
	e := &evidence{modelName: o.Model, notes: []string{},
		provenance: [][]string{{"scan", "object", "taken (UTC)", "how", "probe", "calibration", "program"}}}
	var given *design.Model
	calibration, err := optionalCalibration(o.Calibration)
	if err == nil && o.Model != "" {
		given, err = design.LoadModel(o.Model)
	}
	if err != nil {
		return nil, err
	}
	folders, err := e.imageFolders(o.Runs)
	if err != nil {
		return nil, err
	}
	parts := make([]ScanParts, len(folders))
	for i, folder := range folders {
		if parts[i], err = LoadScanParts(folder, given); err != nil {
			return nil, err
		}
		if err := e.useModel(parts[i].Model, folder); err != nil {
			return nil, err
		}
	}
	if e.model == nil {
		return nil, fmt.Errorf("%s does not say which stack was scanned; name it with --model", folders[0].Dir)
	}
	for i, folder := range folders {
		if parts[i].Model == nil {
			if parts[i], err = LoadScanParts(folder, e.model); err != nil {
				return nil, err
			}
		}
		if err := e.add(folder, parts[i], calibration, o.SeparateScales); err != nil {
			return nil, err
		}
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
	for _, run := range runs {
		folders, err := currentScans(run)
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
	if len(images) == 0 {
		return nil, errors.New("the runs hold no scan of an object; name a folder made by scan, run or import")
	}
	if len(images) > compare.MaxScans {
		return nil, fmt.Errorf("the runs hold %d scans; name at most %d", len(images), compare.MaxScans)
	}
	return images, nil
}

func (e *evidence) useModel(model *design.Model, folder *scan.Folder) error {
	switch {
	case model == nil || model == e.model:
	case e.model == nil:
		e.model, e.modelName = model, cmp.Or(e.modelName, folder.Header.Model, model.Design.Name)
	case layersHash(model) != layersHash(e.model):
		return fmt.Errorf("%s is of other layers than the scans before it (%s, not %s); compare them apart, or name one model with --model", folder.Dir, folder.Header.Model, e.modelName)
	}
	return nil
}

// layersHash identifies a model by what was printed.
func layersHash(model *design.Model) string {
	hash := sha256.New()
	for _, layer := range model.ThicknessMM {
		_ = binary.Write(hash, binary.LittleEndian, metric.Pixels(layer))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

func (e *evidence) add(folder *scan.Folder, parts ScanParts, calibration *calibrate.Calibration, ownScale bool) error {
	h := folder.Header
	if parts.Object == nil || parts.Direction == "" {
		return fmt.Errorf("%s does not say what was scanned; import it again with --object and --direction", folder.Dir)
	}
	m, err := calibrate.Measure(folder, calibration)
	if err == nil {
		err = m.RequirePower(folder.Dir)
	}
	if err != nil {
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
		if calibrationID = c.ID; !slices.ContainsFunc(e.calibrations, func(other *calibrate.Calibration) bool { return other.ID == c.ID }) {
			e.calibrations = append(e.calibrations, c)
		}
	}
	switch s.Scale = calibrationID; {
	case ownScale:
		s.Scale = folder.Dir
	case m.Drift == "open-beam":
		s.Scale = m.Drift
	}
	if slices.ContainsFunc(m.Flags, func(f instruments.Flags) bool { return f&instruments.AboveSpan != 0 }) {
		e.notes = append(e.notes, folder.Dir+" has points brighter than the calibration reaches; scan with more attenuation.")
	}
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
