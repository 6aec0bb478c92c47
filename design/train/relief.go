package train

import (
	"math"

	"github.com/thzlab/thzlab/design"
)

// A relief turns the trained phases, in radians about the mean height, into printable thicknesses.
type relief struct {
	meanMM, mmPerRadian float32
	limit               float32 // the phase at the top of the relief
	levelRadians        float32 // 0 if continuous
	lowest, highest     float32 // the phases of the end levels
	wraps               bool    // leaving the relief at the top is entering at the bottom, which needs it to span nearly a wave
}

// reliefAt returns the relief once a share of training, from 0 to 1, is done.
func reliefAt(d design.Design, progress float64) relief {
	l, mmPerRadian := d.Layers, d.WaveMM()/(2*math.Pi)
	r := relief{
		meanMM: float32(l.BaseMM + l.ReliefMM/2), mmPerRadian: float32(mmPerRadian),
		limit: float32(l.ReliefMM / 2 / mmPerRadian), wraps: l.ReliefMM > 0.9*d.WaveMM() && progress <= d.Training.WrapUntil,
	}
	switch step := d.Printer.LayerHeightMM; {
	case progress < d.Training.RoundFrom:
	case l.Bits > 0:
		r.levelRadians, r.lowest, r.highest = 2*r.limit/float32(int(1)<<l.Bits-1), -r.limit, r.limit
	case step > 0:
		low, high := d.PrintableRelief()
		r.levelRadians, r.lowest, r.highest = float32(step/mmPerRadian), (float32(low)-r.meanMM)/r.mmPerRadian, (float32(high)-r.meanMM)/r.mmPerRadian
	}
	return r
}

// read sets the thickness and the phases from a layer's heights.
func (r relief) read(thicknessMM, phases []float32, heightsMM []float64) {
	for i, mm := range heightsMM {
		thicknessMM[i], phases[i] = float32(mm), (float32(mm)-r.meanMM)/r.mmPerRadian
	}
}

// shape brings the phases back into the relief and sets the thickness from them.
// Gradients pass straight through the rounding to levels.
func (r relief) shape(thicknessMM, phases []float32) {
	bound := r.limit
	if r.wraps {
		bound = max(bound, math.Pi)
	}
	for i, phase := range phases {
		if phase > bound || phase < -bound {
			if r.wraps {
				phase -= float32(math.Copysign(2*math.Pi, float64(phase)))
			}
			phase = clamp(phase, bound)
			phases[i] = phase
		}
		phase = clamp(phase, r.limit)
		if r.levelRadians > 0 {
			phase = float32(int32((min(max(phase, r.lowest), r.highest)-r.lowest)/r.levelRadians+0.5))*r.levelRadians + r.lowest
		}
		thicknessMM[i] = r.meanMM + phase*r.mmPerRadian
	}
}

// clamp is faster than min and max, which must care for NaN.
func clamp(v, bound float32) float32 {
	if v > bound {
		return bound
	}
	if v < -bound {
		return -bound
	}
	return v
}
