package runs

import (
	"bytes"
	"encoding/json"
	"fmt"

	"codeberg.org/sbinet/npyio/npy"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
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
}

// layersOf is solid, but for the scans of format 1 on the twin, whose layers were then thin.
func layersOf(h scan.Header) design.LayerModel {
	if h.Simulated && h.Format == 1 {
		return design.Thin
	}
	return design.Solid
}

// LoadParts reads the copies in a scan folder. A model that is not nil takes the place of the folder's.
func LoadParts(folder *scan.Folder, model *design.Model) (Parts, error) {
	parts, files := Parts{Model: model, Direction: design.Direction(folder.Header.Direction), Layers: layersOf(folder.Header)}, map[string][]byte{}
	var err error
	for _, name := range []string{scan.ModelFile, scan.ObjectFile, scan.OpticsFile} {
		if files[name], err = folder.File(name); err != nil {
			return parts, err
		}
	}
	if files[scan.OpticsFile] == nil && folder.Header.Program != "" { // thzlab always writes it, and a point probe would be a guess
		return parts, fmt.Errorf("%s is missing; restore it from a copy, or from another scan on the same bench", folder.Path(scan.OpticsFile))
	}
	if data := files[scan.OpticsFile]; data != nil {
		if err := json.Unmarshal(data, &parts.Optics); err != nil || parts.Probe.Check() != nil || parts.Illumination.Check() != nil {
			return parts, fmt.Errorf("%s is damaged; restore it from a copy", folder.Path(scan.OpticsFile))
		}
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
	}
	return parts, nil
}

// Files encodes the parts for scan.Create.
func (p Parts) Files() (map[string][]byte, error) {
	var model, object bytes.Buffer
	optics, err := json.MarshalIndent(p.Optics, "", "  ")
	if err == nil && p.Model != nil {
		err = p.Model.Write(&model)
	}
	if err == nil && p.Object != nil {
		err = npy.Write(&object, p.Object)
	}
	return map[string][]byte{scan.OpticsFile: optics, scan.ModelFile: model.Bytes(), scan.ObjectFile: object.Bytes()}, err
}
