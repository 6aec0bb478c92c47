package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// largestReading is so large that no unit explains it, and so small that squares can still be summed.
const largestReading = 1e30

// linearize turns the readings into linear power, or into volts.
func (r *raster) linearize(o Options) error {
	scale, err := r.scale(o)
	if err != nil {
		return err
	}
	unit := readingUnitOf(r.reading.unit)
	convert := func(value float64) float64 { return value }
	switch scale {
	case scaleLinear:
		r.PowerUnit = unit.size
	case scaleDB:
		r.PowerUnit, convert = unit.size, func(level float64) float64 { return math.Pow(10, level/10) }
	case scaleAmplitude:
		r.PowerUnit, convert = unit.size*unit.size, func(field float64) float64 { return field * field }
	case scaleMillivolts:
		r.Volts, convert = true, func(mV float64) float64 { return mV / 1000 }
	case scaleVolts:
		r.Volts, convert = true, func(value float64) float64 { return value * cmp.Or(unit.size, 1) }
	}
	values := r.Values.RawMatrix().Data
	for i, value := range values {
		if values[i] = convert(value); math.Abs(values[i]) > largestReading {
			return fmt.Errorf("the reading %g at x = %g, y = %g mm is out of range; replace it by NaN, or check Options.Scale",
				value, r.XMM[i%len(r.XMM)], r.YMM[i/len(r.XMM)])
		}
	}
	r.note("scale %s", scale)
	return nil
}

// scale decides what the readings are.
func (r *raster) scale(o Options) (string, error) {
	values, unit := r.Values.RawMatrix().Data, readingUnitOf(r.reading.unit)
	switch {
	case !slices.ContainsFunc(values, func(v float64) bool { return !math.IsNaN(v) }):
		return "", errors.New("every reading is missing; check Options.Value")
	case r.isField && o.Scale != "" && o.Scale != scaleAmplitude:
		return "", errors.New("a field with a real and an imaginary part is an amplitude; leave out Options.Scale")
	case r.isField:
		return scaleAmplitude, nil
	case o.Scale == scaleVolts && !arbitrary().MatchString(r.reading.unit) && (unit.scale != scaleVolts || unit.size == 0):
		return "", fmt.Errorf("the readings are in %q, which is no known voltage; name their unit V, mV or uV", r.reading.unit)
	case o.Scale != "":
		return o.Scale, nil
	case unit.scale == scaleDB:
		return scaleDB, nil
	}
	if doubt := r.doubtAboutPower(unit); doubt != "" {
		return "", fmt.Errorf("%s; add Options.Scale=linear if the readings are proportional to power, Options.Scale=amplitude if to the field, "+
			"Options.Scale=db if they are decibels, or Options.Scale=volts for a detector with a calibration", doubt)
	}
	return scaleLinear, nil
}

// doubtAboutPower says what speaks against linear power, if anything.
func (r *raster) doubtAboutPower(unit readingUnit) string {
	if unit.scale == scaleVolts {
		return "the readings are volts"
	}
	if unit.scale == "" {
		if r.reading.mayNotBePower() {
			return fmt.Sprintf("the readings are called %q, which need not be power", strings.Join(r.reading.words, " "))
		}
		if !arbitrary().MatchString(r.reading.unit) {
			return fmt.Sprintf("the readings are in %q, which is no unit of power", r.reading.unit)
		}
		if quote, found := r.otherScale(); found {
			return fmt.Sprintf("the readings have no unit, and the file says %q", quote)
		}
	}
	// Noise takes a faint scan below zero, but not as far as a signed field goes, or a level, or a mark such as -1.
	deepest := 0.6 // of the peak
	if r.reading.isPower() || unit.scale == scaleLinear {
		deepest = 1.5
	}
	low, high, measured, negative := 0.0, 0.0, 0, 0
	for _, value := range r.Values.RawMatrix().Data {
		if !math.IsNaN(value) {
			low, high, measured = min(low, value), max(high, value), measured+1
		}
		if value < 0 {
			negative++
		}
	}
	const isolated = 10 // noise has no single value so far below all others
	_, next := twoLowest(r.Values.RawMatrix().Data)
	if -low > deepest*high || -low > high/isolated && next > low/isolated || 3*negative > 2*measured {
		return fmt.Sprintf("the readings go down to %.4g, which power cannot (if that marks a missing point, replace it by NaN)", low)
	}
	return ""
}
