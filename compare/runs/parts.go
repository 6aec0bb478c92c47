package runs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
)

// Parts is what a scan looked at, and how.
type Parts struct {
	Model     *design.Model     // nil if the scan names none
	Object    *mat.Dense        // nil if the scan names none
	Direction design.Direction  // empty if the scan names none
	Layers    design.LayerModel // as the light met them, however the model was trained
	design.Optics
	WavelengthMM float64 // for design.Setup; 0 without a model
	ZMM          float64
}

// opticsFile is what optics.json holds.
type opticsFile struct {
	design.Optics
	Layers design.LayerModel `json:"layers,omitempty"` // solid unless it says otherwise
}

// BegunThin reports whether a run was begun on the first release's twin, whose layers were thin. It has to end as it began.
func BegunThin(run string) bool {
	dirs := logbook.ScanDirs(run)
	if len(dirs) == 0 {
		return false
	}
	first, err := scan.Open(dirs[0])
	return err == nil && onFirstTwin(first.Header)
}

func onFirstTwin(h scan.Header) bool { return h.Simulated && h.Format == 1 }

// LoadParts reads the copies in a scan folder. A model that is not nil takes the place of the folder's.
func LoadParts(folder *scan.Folder, model *design.Model) (Parts, error) {
	parts := Parts{Model: model, Direction: design.Direction(folder.Header.Direction), Layers: design.Solid, ZMM: folder.Header.ZMM}
	files := map[string][]byte{}
	var err error
	for _, name := range []string{scan.ModelFile, scan.ObjectFile, scan.OpticsFile} {
		if files[name], err = folder.File(name); err != nil {
			return parts, err
		}
	}
	if files[scan.OpticsFile] == nil && folder.Header.Program != "" { // thzlab always writes it, and a point probe would be a guess
		return parts, fmt.Errorf("%s is missing; restore it from a copy, or from another scan on the same bench", folder.Path(scan.OpticsFile))
	}
	var optics opticsFile
	if data := files[scan.OpticsFile]; data != nil {
		if err := json.Unmarshal(data, &optics); err != nil || optics.Probe.Check() != nil || optics.Illumination.Check() != nil {
			return parts, fmt.Errorf("%s is damaged; restore it from a copy", folder.Path(scan.OpticsFile))
		}
	}
	if parts.Optics = optics.Optics; optics.Layers == design.Thin || onFirstTwin(folder.Header) {
		parts.Layers = design.Thin
	}
	if data := files[scan.ModelFile]; data != nil && model == nil {
		if parts.Model, err = design.DecodeModel(folder.Path(scan.ModelFile), data); err != nil {
			return parts, err
		}
	}
	if parts.Model == nil {
		return parts, nil
	}
	parts.WavelengthMM = parts.Model.Design.WavelengthAt(folder.Header.FrequencyGHz)
	if data := files[scan.ObjectFile]; data != nil {
		if parts.Object, err = design.DecodeObject(data, parts.Model.Design); err != nil {
			return parts, fmt.Errorf("%s: %w", folder.Path(scan.ObjectFile), err)
		}
	} else if isBuiltInObject(folder.Header.Object) { // imported without a model
		parts.Object, err = design.LoadObject(folder.Header.Object, parts.Model.Design)
	}
	return parts, err
}

// isBuiltInObject recognises the bare beam, a digit, or a sum of digits.
func isBuiltInObject(spec string) bool {
	notDigit := func(part string) bool { return !strings.HasPrefix(part, "digit:") }
	return spec == design.NoObject || !slices.ContainsFunc(strings.Split(spec, "+"), notDigit)
}

// asScan describes the parts to package compare.
func (p Parts) asScan(patches []calibrate.Raster) compare.Scan {
	return compare.Scan{
		Object: p.Object, Direction: p.Direction, Probe: p.Probe, Illumination: p.Illumination, WavelengthMM: p.WavelengthMM,
		XMM: patches[0].XMM, YMM: patches[0].YMM, ZMM: p.ZMM, Power: patches[0].Power, MorePatches: patches[1:],
	}
}

// Simulate is compare.Simulate for parts that have a model and an object, on the axes of one or more rasters.
// The layers are solid unless Layers says otherwise.
func (p Parts) Simulate(ctx context.Context, patches ...calibrate.Raster) ([]*mat.Dense, error) {
	model, err := p.Model.As(cmp.Or(p.Layers, design.Solid))
	if err != nil {
		return nil, err
	}
	return compare.Simulate(ctx, model, p.asScan(patches))
}

// Files encodes the parts for scan.Create.
func (p Parts) Files() (map[string][]byte, error) {
	var model, object bytes.Buffer
	optics, err := json.MarshalIndent(opticsFile{p.Optics, p.Layers}, "", "  ")
	if err == nil && p.Model != nil {
		err = p.Model.Write(&model)
	}
	if err == nil && p.Object != nil {
		err = npy.Write(&object, p.Object)
	}
	return map[string][]byte{scan.OpticsFile: optics, scan.ModelFile: model.Bytes(), scan.ObjectFile: object.Bytes()}, err
}
