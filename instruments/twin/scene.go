package twin

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

// scene is what is mounted, and the light behind it.
type scene struct {
	truth     Truth
	object    *mat.Dense // nil for the open beam
	direction design.Direction
	frame     instruments.Frame
	litMM     float64 // further from the axis, the probe is off the simulated plane
	mounted   string  // the direction that the assembly was mounted in, also for the target

	field        *design.Field // nil if the design cannot be simulated at this frequency and z
	frequencyGHz float64       // of field
	zMM          float64       // likewise
	lastPlace    instruments.Point
	lastValue    float64
}

// TrueFrame is where the design's coordinates really lie on the stages. It is for tests that score the code under test.
func (t *Twin) TrueFrame(direction string) instruments.Frame {
	axis, random := t.settings.Axis, stream(t.settings.Seed, streamAxis)
	var frame instruments.Frame
	for _, d := range []string{instruments.Forward, instruments.Backward} {
		frame = t.config.Origin.Frame(d)
		frame.XMM += plusMinus(random, axis.ErrorMM)
		frame.YMM += plusMinus(random, axis.ErrorMM)
		frame.RotationDeg += plusMinus(random, axis.ErrorDeg)
		// Turning the assembly round mirrors x, whatever the config believes.
		forward := t.config.Origin.Forward
		frame.MirrorX, frame.MirrorY = forward.MirrorX != axis.MirrorX != (d == instruments.Backward), forward.MirrorY != axis.MirrorY
		if direction != instruments.Backward {
			break
		}
	}
	return frame
}

// newScene fails at once for what cannot be simulated.
func (t *Twin) newScene(m instruments.Mount) (*scene, error) {
	s, err := t.unlitScene(m)
	if err == nil && s.object != nil {
		err = t.light(s, t.config.Source.FrequencyGHz, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("the twin cannot mount %s: %w", m.Object, err)
	}
	return s, nil
}

// unlitScene leaves the simulation to the first reading in the light.
func (t *Twin) unlitScene(m instruments.Mount) (*scene, error) {
	s := &scene{direction: design.Forward, frame: t.TrueFrame(m.Direction), mounted: m.Direction}
	var err error
	switch m.Object {
	case instruments.OpenBeam:
		return s, nil
	case instruments.AlignmentTarget:
		if s.truth.Model, s.object, err = alignmentTarget(m.Target, design.SpeedOfLight/t.config.Source.FrequencyGHz); err == nil {
			s.truth.Setup.Misalignment = design.Aligned(s.truth.Model.Design)
		}
	default:
		if m.Direction == instruments.Backward {
			s.direction = design.Backward
		}
		s.truth, s.object, err = t.assemble(m)
	}
	if err == nil {
		d := s.truth.Model.Design
		reachMM := t.probe.ReachMM(d.SamplingMM)
		s.truth.Setup.WindowMM = min(1.5*d.Output.SideMM()+2*reachMM, design.MaxSamples*d.SamplingMM)
		s.litMM = s.truth.Setup.WindowMM/2 + reachMM + d.Output.PixelMM
	}
	return s, err
}

func (t *Twin) assemble(m instruments.Mount) (Truth, *mat.Dense, error) {
	model, err := design.DecodeModel(m.Model, m.ModelFile)
	if err != nil {
		return Truth{}, nil, err
	}
	object, err := design.DecodeObject(m.ObjectFile, model.Design)
	if err != nil {
		return Truth{}, nil, err
	}
	stack := t.settings.Stack
	if m.Thin {
		stack.Layers = design.Thin
	}
	truth, err := stack.Build(model, t.settings.Seed)
	return truth, object, err
}

// alignmentTarget is the plate with its holes, 10 mm from the probe, as a design whose one layer is air.
func alignmentTarget(target instruments.Target, wavelengthMM float64) (*design.Model, *mat.Dense, error) {
	const pixels, pixelsPerHole, samplesPerPixel = 32, 4, 4
	target.HoleMM = cmp.Or(target.HoleMM, instruments.SmallestHoleMM) // a client of the served twin need not name it
	pixelMM := target.HoleMM / pixelsPerHole
	d, err := design.Parse("the alignment target", fmt.Appendf(nil, `
		name = "alignment-target"
		task = "unidirectional-imager"
		wavelength_mm = %g
		sampling_mm = %g
		gaps_mm = [0, 10]
		layers = {model = "thin", count = 1, features = %d, feature_mm = %g, index = 1.5, relief_mm = 1}
		input = {pixels = %[3]d, pixel_mm = %[4]g, encoding = "amplitude"}
		output = {pixels = %[3]d, pixel_mm = %[4]g}`, wavelengthMM, pixelMM/samplesPerPixel, pixels, pixelMM))
	centreMM := func(pixel int) float64 { return (float64(pixel) - (pixels-1)/2.0) * pixelMM }
	plate := mat.NewDense(pixels, pixels, nil)
	plate.Apply(func(y, x int, _ float64) float64 {
		for _, hole := range target.Holes() {
			if max(math.Abs(centreMM(x)-hole.XMM), math.Abs(centreMM(y)-hole.YMM)) < target.HoleMM/2 {
				return 1
			}
		}
		return 0
	}, plate)
	return &design.Model{Design: d, ThicknessMM: []*mat.Dense{mat.NewDense(pixels, pixels, nil)}}, plate, err
}

// light propagates the beam through a scene, onto a plane that reaches well past the field of view.
func (t *Twin) light(s *scene, frequencyGHz, zMM float64) error {
	d, setup := s.truth.Model.Design, s.truth.Setup
	setup.Illumination, setup.WavelengthMM = t.illumination, d.WavelengthAt(frequencyGHz)
	setup.GapErrorMM = slices.Clone(setup.GapErrorMM)
	if s.direction == design.Backward {
		setup.GapErrorMM[0] += zMM
	} else {
		setup.GapErrorMM[len(setup.GapErrorMM)-1] += zMM
	}
	s.field, s.frequencyGHz, s.zMM, s.lastPlace.XMM = nil, frequencyGHz, zMM, math.NaN()
	out, err := design.Simulate(context.Background(), s.truth.Model, setup, s.object, s.direction)
	if err == nil {
		s.field = &out.Field
	}
	return err
}

// zMM is the probe's true distance from the output plane. Each plane takes a simulation, so the light follows a z stage only when that has stopped.
func (t *Twin) zMM() float64 {
	if z := t.config.Stages.Z; z != nil && !t.Motors[bench.Z].Moving() {
		t.state.ZMM = z.ToDesign(t.Motors[bench.Z].PlaceMM(t.Elapsed()), t.scene.mounted)
	}
	return t.state.ZMM
}

// intensity is what the probe takes in at a place on the stages; the open beam's centre is 1.
func (t *Twin) intensity(stage instruments.Point) float64 {
	const sameGHz, sameZMM = 1e-5, 0.01
	s, zMM := t.scene, t.zMM()
	ghz, _ := t.frequenciesGHz()
	if s.object == nil {
		return t.openBeam(s.frame.ToDesign(stage), zMM, design.SpeedOfLight/ghz)
	}
	if math.Abs(ghz-s.frequencyGHz) > sameGHz || math.Abs(zMM-s.zMM) > sameZMM {
		if p := s.frame.ToDesign(stage); max(math.Abs(p.XMM), math.Abs(p.YMM)) > s.litMM {
			return 0
		}
		_ = t.light(s, ghz, zMM) // far from the design's band, or inside the stack, there is no field, and the detector sees nothing
	}
	if s.field == nil {
		return 0
	}
	if stage != s.lastPlace {
		p := s.frame.ToDesign(stage)
		s.lastPlace, s.lastValue = stage, t.reader.At(s.field, p.XMM, p.YMM)*s.truth.Ripple(p.XMM, p.YMM)
	}
	return s.lastValue
}

// openBeam is what the probe takes in of a Gaussian beam that has the illumination's width and curvature in the design's output plane.
func (t *Twin) openBeam(p instruments.Point, zMM, wavelengthMM float64) float64 {
	waist, sizeMM := t.illumination.WaistMM, t.probe.SizeMM
	if waist == 0 {
		return 1
	}
	// The field is peak * exp(-spread * r²).
	k, spread := 2*math.Pi/wavelengthMM, complex(1/(waist*waist), 0)
	if radius := t.illumination.RadiusMM; radius != 0 {
		spread -= complex(0, k/(2*radius))
	}
	peak := 1 / (1 + complex(0, 2*zMM/k)*spread)
	if spread *= peak; t.probe.Kind == design.ProbeMode {
		overlap := 1 / (1 + spread*complex(sizeMM*sizeMM, 0))
		peak, spread = peak*overlap, spread*overlap
	}
	root := math.Sqrt(2 * real(spread))
	along := func(mm float64) float64 {
		if t.probe.Kind != design.ProbeAperture {
			return math.Exp(-root * root * mm * mm)
		}
		return (math.Erf(root*(mm+sizeMM/2)) - math.Erf(root*(mm-sizeMM/2))) * math.SqrtPi / (2 * root * sizeMM)
	}
	return real(peak*cmplx.Conj(peak)) * along(p.XMM) * along(p.YMM)
}
