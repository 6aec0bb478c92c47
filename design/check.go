package design

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Limits on a design.
const (
	MaxLayers  = 64
	MaxCells   = 16 // in a feature of a solid layer
	MaxSlices  = 64
	MaxSamples = 4096    // on the side of any plane
	MaxBytes   = 4 << 30 // for one Simulator
)

// A checker keeps the first fault. Its comparisons are written so that NaN fails them.
type checker struct{ err error }

func (c *checker) require(ok bool, format string, args ...any) {
	if !ok && c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

func (c *checker) between(key string, value, low, high float64) {
	if !(value >= low && value <= high) && c.err == nil {
		c.err = fmt.Errorf("%s is %g; it must be from %g to %g", key, value, low, high)
	}
}

func (c *checker) oneOf(key, value string, choices ...string) {
	if !slices.Contains(choices, value) && c.err == nil {
		c.err = fmt.Errorf("%s is %q; use one of: %s", key, value, strings.Join(choices, ", "))
	}
}

func (c *checker) multiple(key string, value float64, unitKey string, unit float64) {
	ratio := value / unit
	c.require(ratio > 0.5 && math.Abs(ratio-math.Round(ratio)) < 1e-6*ratio,
		"%s = %g is %.4g times %s = %g; make it a whole multiple", key, value, ratio, unitKey, unit)
}

// Check reports the first reason why the design cannot be simulated.
func (d Design) Check() error {
	var c checker
	c.oneOf("task", d.Task, TaskImager, TaskClassifier, TaskMapping)
	c.between("wavelength_mm", d.WavelengthMM, 1e-5, 1e3)
	c.oneOf("polarization", cmp.Or(d.Polarization, AlongX), AlongX, AlongY)
	c.between("sampling_mm", d.SamplingMM, d.WavelengthMM/100, d.WavelengthMM*1000)
	if d.ReverseWavelengthMM != 0 {
		c.between("reverse_wavelength_mm", d.ReverseWavelengthMM, d.WavelengthMM/4, d.WavelengthMM*4)
		c.require(d.Task == TaskImager, "reverse_wavelength_mm belongs to an imager; remove it")
	}
	d.checkLayers(&c)
	for _, plane := range []struct {
		count, size string
		grid        Grid
	}{
		{"layers.features", "layers.feature_mm", Grid{d.Layers.Features, d.Layers.FeatureMM}},
		{"input.pixels", "input.pixel_mm", d.Input.Grid},
		{"output.pixels", "output.pixel_mm", d.Output},
	} {
		c.between(plane.count, float64(plane.grid.Pixels), 1, MaxSamples)
		c.multiple(plane.size, plane.grid.PixelMM, "sampling_mm", d.SamplingMM)
		c.require(plane.grid.SideMM()/d.SamplingMM < MaxSamples+0.5, "%s x %s is %.0f samples; the limit is %d, so use fewer or a coarser sampling_mm",
			plane.count, plane.size, plane.grid.SideMM()/d.SamplingMM, MaxSamples)
	}
	d.checkPrinter(&c)
	d.checkAsBuilt(&c)
	d.checkCases(&c)
	d.checkInput(&c)
	d.checkDetectors(&c)
	d.Training.check(&c, d)
	if c.err != nil {
		return c.err
	}
	c.require(d.MemoryBytes() <= MaxBytes, "the design needs about %.1f GB of memory; the limit is %d GB, so use fewer layers or samples",
		float64(d.MemoryBytes())/(1<<30), MaxBytes>>30)
	return c.err
}

func (d Design) checkLayers(c *checker) {
	l := d.Layers
	c.oneOf("layers.model", string(cmp.Or(l.Model, Solid)), string(Solid), string(Thin), string(FullWave))
	c.between("layers.cells", float64(l.Cells), 0, MaxCells)
	c.between("layers.slices", float64(l.Slices), 0, MaxSlices)
	c.between("layers.count", float64(l.Count), 1, MaxLayers)
	c.between("layers.index", l.Index, 1.001, 20)
	c.between("layers.extinction", l.Extinction, 0, 10)
	c.between("layers.base_mm", l.BaseMM, 0, 1e4*d.WavelengthMM)
	c.between("layers.relief_mm", l.ReliefMM, 1e-3*d.WavelengthMM, 1e3*d.WavelengthMM)
	c.between("layers.bits", float64(l.Bits), 0, 16)
	c.require(len(d.GapsMM) == l.Count+1, "gaps_mm has %d values; %d layers need %d", len(d.GapsMM), l.Count, l.Count+1)
	for _, gap := range d.GapsMM {
		c.between("a value of gaps_mm", gap, 0, 1e7*d.WavelengthMM)
	}
	c.between("vaccination.lateral_mm", d.Vaccination.LateralMM, 0, d.maxShiftMM())
	c.between("vaccination.axial_mm", d.Vaccination.AxialMM, 0, 1e4*d.WavelengthMM)
}

func (d Design) checkInput(c *checker) {
	in := d.Input
	c.oneOf("input.encoding", in.Encoding, EncodingAmplitude, EncodingPhase)
	c.between("input.threshold", in.Threshold, 0, 0.999)
	c.between("input.background", in.Background, 0, 0.999)
	c.between("input.objects", float64(in.Objects), 1, 16)
	c.require(in.Objects == 1 || in.Encoding == EncodingPhase, "overlapping objects need input.encoding = %q", EncodingPhase)
	c.require(in.Objects == 1 || in.Threshold == 0, "overlapping objects cannot have an input.threshold")
	c.require(in.Background == 0 || in.Encoding == EncodingAmplitude, "input.background is for amplitude objects; a phase object is lit everywhere")
	if d.Task == TaskImager {
		c.require(in.Encoding == EncodingAmplitude && in.Background == 0, "an imager takes amplitude objects on a dark ground; remove input.encoding and input.background")
		c.require(in.Pixels == d.Output.Pixels, "an imager needs as many output.pixels (%d) as input.pixels (%d)", d.Output.Pixels, in.Pixels)
	}
}

// maxShiftMM bounds sideways errors; beyond it a layer is not misaligned but absent.
func (d Design) maxShiftMM() float64 { return d.Layers.SideMM() / 2 }

const bytesPerSample = 8

// MemoryBytes estimates what one Simulator needs for training: its layers, a spectrum of four times the area for each gap, and scratch space.
func (d Design) MemoryBytes() int64 {
	side := max(d.Layers.SideMM(), d.Input.SideMM(), d.Output.SideMM()) / d.SamplingMM
	return int64(bytesPerSample*side*side*float64(4*len(d.GapsMM)+16) + d.layerBytes()*float64(d.Layers.Count))
}
