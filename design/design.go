// Package design holds design and model files, and the optical forward model with its adjoint.
//
// Lengths are in mm. Arrays are [y, x]: x grows with the column, y with the row, and every plane is centred on the
// optical axis. Light goes forward from plane A through the layers to plane B.
package design

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/internal/tomlfile"
	"github.com/thzlab/thzlab/internal/wave"
)

// The tasks that a design can have.
const (
	TaskImager     = "unidirectional-imager"
	TaskClassifier = "classifier"
	TaskMapping    = "mapping"
)

// The ways in which an object's values act on the light.
const (
	EncodingAmplitude = "amplitude"
	EncodingPhase     = "phase" // a value of 1 is a phase of pi
)

// A Design is the geometry, material and purpose of a diffractive network, and the recipe that trains it.
type Design struct {
	Name         string  `toml:"name"`
	Task         string  `toml:"task"`
	WavelengthMM float64 `toml:"wavelength_mm"`
	// FrequencyGHz is a design file's other way to give the wavelength. Parse converts it, and leaves 0 here.
	FrequencyGHz float64 `toml:"frequency_ghz,omitzero" json:"-"`
	// ReverseWavelengthMM, if not 0, is a second wavelength at which an imager passes from B to A instead.
	ReverseWavelengthMM float64 `toml:"reverse_wavelength_mm,omitempty"`
	// Polarization is AlongX, which the empty text means too, or AlongY. It matters to layers that have height.
	Polarization string      `toml:"polarization,omitempty" json:",omitempty"`
	SamplingMM   float64     `toml:"sampling_mm"`
	GapsMM       []float64   `toml:"gaps_mm"` // between plane A, each layer and plane B
	Layers       Layers      `toml:"layers"`
	Input        Input       `toml:"input"`
	Output       Grid        `toml:"output"`
	Detectors    Detectors   `toml:"detectors,omitempty"`
	Vaccination  Vaccination `toml:"vaccination"`
	Training     Training    `toml:"training"`
	Printer      Printer     `toml:"printer,omitempty" json:",omitzero"`
	AsBuilt      *AsBuilt    `toml:"as_built,omitempty" json:",omitempty"`
	// Cases are a mapping's, as its file lists them, and Pairs has their pictures.
	Cases []Case `toml:"cases,omitempty" json:",omitempty"`
	Pairs []Pair `toml:"-" json:",omitempty"`
}

// Layers describes the printed parts. Thickness runs from BaseMM to BaseMM + ReliefMM.
type Layers struct {
	// Model is how training and evaluation take the layers: Solid by default, or Thin.
	Model      LayerModel `toml:"model" json:",omitempty"`
	Count      int        `toml:"count"`
	Features   int        `toml:"features"` // on a side
	FeatureMM  float64    `toml:"feature_mm"`
	Index      float64    `toml:"index"`
	Extinction float64    `toml:"extinction"`
	BaseMM     float64    `toml:"base_mm"`
	ReliefMM   float64    `toml:"relief_mm"`
	Bits       int        `toml:"bits,omitempty"` // training gives 2^Bits heights; 0 is continuous
	// Cells, in a feature's width, and Slices, in the relief's height, are those of solid layers. Each that is 0 follows from the design.
	Cells  int `toml:"cells,omitzero" json:",omitzero"`
	Slices int `toml:"slices,omitzero" json:",omitzero"`
}

// SideMM is the width of a layer.
func (l Layers) SideMM() float64 { return float64(l.Features) * l.FeatureMM }

// A Grid is a square field of view.
type Grid struct {
	Pixels  int     `toml:"pixels"` // on a side
	PixelMM float64 `toml:"pixel_mm"`
}

// SideMM is the width of the field of view.
func (g Grid) SideMM() float64 { return float64(g.Pixels) * g.PixelMM }

// Input describes the objects. The input plane is opaque outside its field of view.
type Input struct {
	Grid
	Encoding string `toml:"encoding"`
	// Threshold, if not 0, makes a picture's pixels open above it and blocked otherwise.
	Threshold float64 `toml:"threshold,omitempty"`
	// Background is the amplitude that passes where an amplitude object is 0.
	Background float64 `toml:"background,omitempty"`
	// Objects is the number of phase objects that a classifier sees on top of one another.
	Objects int `toml:"objects"`
}

// Vaccination is the range of the assembly errors that training draws, uniformly, per layer and axis and per gap.
type Vaccination struct {
	LateralMM float64 `toml:"lateral_mm"`
	AxialMM   float64 `toml:"axial_mm"`
}

// Tolerated is the design's vaccination range or, without one, the imager paper's in wavelengths.
func (d Design) Tolerated() Vaccination {
	if d.Vaccination != (Vaccination{}) {
		return d.Vaccination
	}
	return Vaccination{LateralMM: min(0.64*d.WavelengthMM, d.Layers.SideMM()/4), AxialMM: 2 * d.WavelengthMM}
}

// Load reads a built-in design or a design file. Each change, such as "training.rate=0.1", replaces one key.
func Load(nameOrPath string, changes ...string) (Design, error) {
	data, err := configs.Designs.Read(nameOrPath)
	if err != nil {
		return Design{}, err
	}
	d, err := Parse(nameOrPath, data, changes...)
	if err != nil {
		return Design{}, err
	}
	if err := d.ReadCases(filepath.Dir(nameOrPath)); err != nil {
		return Design{}, fmt.Errorf("%s: %w", nameOrPath, err)
	}
	return d, nil
}

// Parse reads and checks the text of a design file. The name appears in errors.
func Parse(name string, data []byte, changes ...string) (Design, error) {
	d := Design{Task: TaskImager, Layers: Layers{Model: Solid}, Input: Input{Encoding: EncodingAmplitude, Objects: 1}}
	// The default recipe depends on the rest of the design, so the text is read twice.
	for range 2 {
		d.Training = defaultTraining(d)
		if err := d.decode(name, data); err != nil {
			return Design{}, err
		}
		for _, change := range changes {
			if err := d.decode("the change "+change, []byte(quoted(change))); err != nil {
				return Design{}, err
			}
		}
	}
	var c checker
	c.oneOf("layers.model", string(d.Layers.Model), string(Solid), string(Thin))
	if err := cmp.Or(c.err, d.Check()); err != nil {
		return Design{}, fmt.Errorf("%s: %w", name, err)
	}
	return d, nil
}

// With returns the design with some keys replaced, as Load takes them.
func (d Design) With(changes ...string) (Design, error) {
	text, err := toml.Marshal(d)
	if err != nil {
		return Design{}, err
	}
	changed, err := Parse(d.Name, text, changes...)
	changed.Pairs = d.Pairs
	return changed, cmp.Or(err, changed.Check())
}

// decode sets the keys that a text has. A frequency takes the place of an earlier wavelength.
func (d *Design) decode(name string, text []byte) error {
	earlier := d.WavelengthMM
	d.WavelengthMM = 0
	if err := tomlfile.Decode(name, text, d); err != nil {
		return err
	}
	switch {
	case d.FrequencyGHz == 0:
		d.WavelengthMM = cmp.Or(d.WavelengthMM, earlier)
	case d.WavelengthMM != 0:
		return fmt.Errorf("%s has both wavelength_mm and frequency_ghz; give one", name)
	case d.FrequencyGHz < 0:
		return fmt.Errorf("%s: frequency_ghz is %g; it must be positive", name, d.FrequencyGHz)
	default:
		d.WavelengthMM, d.FrequencyGHz = SpeedOfLight/d.FrequencyGHz, 0
	}
	return nil
}

// quoted puts a change's value in quotes if it is a word, as shells make that awkward.
func quoted(change string) string {
	key, value, _ := strings.Cut(change, "=")
	if value = strings.TrimSpace(value); value != "" && unicode.IsLetter(rune(value[0])) && value != "true" && value != "false" {
		return fmt.Sprintf("%s=%q", key, value)
	}
	return change
}

func (d Design) samplesIn(lengthMM float64) int { return int(math.Round(lengthMM / d.SamplingMM)) }

func (d Design) pixelsOf(g Grid) wave.Pixels {
	return wave.Pixels{Count: g.Pixels, Samples: d.samplesIn(g.PixelMM)}
}

func (d Design) featurePixels() wave.Pixels {
	return d.pixelsOf(Grid{d.Layers.Features, d.Layers.FeatureMM})
}

// WaveMM is the thickness that delays the design's wavelength by one full wave.
func (d Design) WaveMM() float64 { return d.WavelengthMM / (d.Layers.Index - 1) }

// SpeedOfLight is in mm times GHz.
const SpeedOfLight = 299.792458

// WavelengthAt is the wavelength at which a design is simulated for a source's frequency. Designs give theirs
// rounded, such as 0.75 mm for 400 GHz, so one that agrees to 0.2% is taken as meant.
// A frequency of 0 is unknown, and gives the design's wavelength.
func (d Design) WavelengthAt(frequencyGHz float64) (mm float64) {
	mm = SpeedOfLight / frequencyGHz
	for _, meant := range []float64{d.WavelengthMM, d.ReverseWavelengthMM} {
		if frequencyGHz == 0 || math.Abs(mm/meant-1) < 0.002 {
			return meant
		}
	}
	return mm
}

// A Direction is the way that light goes through the stack.
type Direction string

// Backward is the same propagation through the reversed stack, in the same x and y.
const (
	Forward  Direction = "forward"
	Backward Direction = "backward"
)

// ParseDirection reads a direction as a user gives it.
func ParseDirection(text string) (Direction, error) {
	if d := Direction(text); d == Forward || d == Backward {
		return d, nil
	}
	return "", fmt.Errorf("unknown direction %q; use forward or backward", text)
}

// Opposite is the other direction.
func (d Direction) Opposite() Direction {
	if d == Backward {
		return Forward
	}
	return Backward
}
