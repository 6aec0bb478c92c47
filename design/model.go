package design

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/version"
)

// Format 1 had no layers.model, and all its layers were thin.
const modelFormat = 2

// A Model is a design with its layers.
type Model struct {
	Design      Design
	ThicknessMM []*mat.Dense // from A to B
	// TurnedOver lists the layers, counted from 0, whose relief faces A. That is a mistake of assembly, which files do not keep.
	TurnedOver []int
	Provenance Provenance
	// Format is that of the file from which the model was read, or 0.
	Format int
	// Decoder holds the weights of a classifier's image decoder by name, if it has one.
	Decoder map[string]*mat.Dense
}

// IsTurnedOver reports whether a layer's relief faces A.
func (m *Model) IsTurnedOver(layer int) bool { return slices.Contains(m.TurnedOver, layer) }

// Provenance records how a model's layers came about.
type Provenance struct {
	Source       string        `json:"source"` // "trained" or "imported"
	Data         string        `json:"data,omitempty"`
	Samples      int           `json:"samples,omitempty"`
	Seconds      float64       `json:"seconds,omitempty"`
	Probe        *Probe        `json:"probe,omitempty"`
	Illumination *Illumination `json:"illumination,omitempty"`
	// Retrained lists the layers, counted from 1, that were trained while the others stayed as they were.
	Retrained []int `json:"retrained,omitempty"`
	// Diagnosed is how far an as-built stack stands from where these layers belong. It is nil once they are trained for where they stand.
	Diagnosed *Misalignment `json:"diagnosed,omitempty"`
}

// LoadModel reads a built-in model or a model file.
func LoadModel(nameOrPath string) (*Model, error) {
	data, err := configs.Models.Read(nameOrPath)
	if strings.EqualFold(filepath.Ext(nameOrPath), ".toml") || err != nil && slices.Contains(configs.Designs.Names(), nameOrPath) {
		return nil, fmt.Errorf("%s is a design, not a model; make a model from it with \"thzlab design train\"", nameOrPath)
	}
	if err != nil {
		return nil, err
	}
	return DecodeModel(nameOrPath, data)
}

// DecodeModel reads the content of a model file. The name appears in errors.
func DecodeModel(name string, data []byte) (*Model, error) {
	m, err := decodeModel(data)
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", name, err)
	}
	return m, nil
}

const decoderPrefix = "decoder_"

func decodeModel(data []byte) (*Model, error) {
	archive, err := ndarray.DecodeNPZ(data)
	if err != nil {
		return nil, err
	}
	format := archive.Arrays["format_version"].Data
	if len(format) != 1 || archive.Texts["design"] == "" {
		return nil, errors.New("it holds no design; make a model from layers with \"thzlab design import\"")
	}
	if err := version.CheckFormat("it", int(format[0]), modelFormat); err != nil {
		return nil, err
	}
	var upgrades []string
	if format[0] == 1 {
		upgrades = []string{"layers.model=thin"}
	}
	m := &Model{Format: int(format[0])}
	if m.Design, err = Parse("its design", []byte(archive.Texts["design"]), upgrades...); err != nil {
		return nil, err
	}
	if err := m.Design.restorePairs(archive); err != nil {
		return nil, err
	}
	if m.ThicknessMM, err = archive.Arrays["thickness_mm"].Planes(); err != nil {
		return nil, fmt.Errorf("thickness_mm: %w", err)
	}
	// Imported heights may lie between the printer's steps. Rounded here, they are the same for every command.
	for i, layer := range m.ThicknessMM {
		m.ThicknessMM[i] = m.Design.Printer.Round(layer)
	}
	if err := json.Unmarshal([]byte(archive.Texts["provenance"]), &m.Provenance); err != nil {
		return nil, fmt.Errorf("provenance: %w", err)
	}
	for name, array := range archive.Arrays {
		if key, ok := strings.CutPrefix(name, decoderPrefix); ok {
			planes, err := array.Planes()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			if _, _, found := outside(planes[0], -math.MaxFloat32, math.MaxFloat32); found {
				return nil, fmt.Errorf("%s holds values that are not finite; train the decoder again", name)
			}
			if m.Decoder == nil {
				m.Decoder = map[string]*mat.Dense{}
			}
			m.Decoder[key] = planes[0]
		}
	}
	return m, m.Check()
}

// Check reports layers that do not fit the design.
func (m *Model) Check() error {
	l := m.Design.Layers
	if len(m.ThicknessMM) != l.Count {
		return fmt.Errorf("the design has layers.count = %d, and the number of layers given is %d", l.Count, len(m.ThicknessMM))
	}
	if e := m.Provenance.Diagnosed; e != nil && (len(e.ShiftXMM) != l.Count || len(e.ShiftYMM) != l.Count || len(e.GapErrorMM) != l.Count+1) {
		return fmt.Errorf("the diagnosed errors in its provenance are not those of %d layers", l.Count)
	}
	for i, layer := range m.ThicknessMM {
		if rows, cols := layer.Dims(); rows != l.Features || cols != l.Features {
			return fmt.Errorf("layer %d is %d x %d and the design has layers.features = %d", i+1, rows, cols, l.Features)
		}
		if y, x, found := outside(layer, 0, 1e5*m.Design.WavelengthMM); found {
			return fmt.Errorf("layer %d has a thickness of %g mm at row %d, column %d; it must be 0 or more, and finite", i+1, layer.At(y, x), y, x)
		}
	}
	return nil
}

// outside finds the first value that is not from low to high.
func outside(m *mat.Dense, low, high float64) (y, x int, found bool) {
	rows, _ := m.Dims()
	for y := range rows {
		if x := slices.IndexFunc(m.RawRowView(y), func(v float64) bool { return v < low || v > high || math.IsNaN(v) }); x >= 0 {
			return y, x, true
		}
	}
	return 0, 0, false
}

// Write encodes the model as an .npz file.
func (m *Model) Write(w io.Writer) error {
	design, err := toml.Marshal(m.Design)
	if err != nil {
		return err
	}
	provenance, err := json.Marshal(m.Provenance)
	if err != nil {
		return err
	}
	arrays := map[string]ndarray.Array{"format_version": ndarray.Scalar(modelFormat), "thickness_mm": ndarray.Stack(m.ThicknessMM).Narrowed()}
	for name, weights := range m.Decoder {
		arrays[decoderPrefix+name] = ndarray.Matrix(weights).Narrowed()
	}
	archive := ndarray.Archive{Arrays: arrays, Texts: map[string]string{"design": string(design), "provenance": string(provenance)}}
	if err := m.Design.storePairs(archive); err != nil {
		return err
	}
	return archive.Write(w)
}

// Save writes the model to a new file.
func (m *Model) Save(path string) error { return safefile.Create(path, m.Write) }
