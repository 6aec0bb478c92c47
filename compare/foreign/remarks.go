package foreign

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A mention is a word in the text that was not understood.
type mention struct {
	word     string
	quantity float64 // the number before it, as in "10 dB", or NaN
	around   string  // to quote
}

var wordWithContext = lazyRegexp(`(?:([0-9]+(?:[.,][0-9]+)?) ?|([(\[/_=:] ?|\b(?:in|units?)\W+))?([\pL\x{FFFD}]+)`)

// mentions lists the words of the remarks. A unit that is also a common word counts only where it stands as a unit does.
func (r *raster) mentions() iter.Seq[mention] {
	const quoted = 30 // bytes on either side
	return func(yield func(mention) bool) {
		for _, remark := range r.remarks {
			remark = strings.ToLower(remark)
			for _, at := range wordWithContext().FindAllStringSubmatchIndex(remark, -1) {
				m := mention{word: remark[at[6]:at[7]], quantity: math.NaN()}
				m.around = strings.ToValidUTF8(remark[max(0, at[0]-quoted):min(len(remark), at[1]+quoted)], "")
				if at[2] >= 0 {
					m.quantity, _ = strconv.ParseFloat(strings.Replace(remark[at[2]:at[3]], ",", ".", 1), 64) // the pattern admits only numbers
				}
				bare := at[0] == at[6] && m.word != remark
				if bare && isAlsoAWord(m.word) {
					continue
				}
				if !yield(m) {
					return
				}
			}
		}
	}
}

// otherLength quotes a remark that may give the coordinates another unit than mm. A quantity such as "500 um" does so only if
// it is one of the raster's own measures, and not, say, the wavelength.
func (r *raster) otherLength() (quote string, found bool) {
	const alike = 0.1
	var measures []float64
	for _, axis := range [][]float64{r.XMM, r.YMM} {
		span := math.Abs(axis[len(axis)-1] - axis[0])
		measures = append(measures, span, span/2, span/float64(len(axis)-1))
	}
	for m := range r.mentions() {
		other := millimetres(m.word) != 0 && millimetres(m.word) != 1 || m.word == string(unicode.ReplacementChar)+"m"
		fits := func(measure float64) bool { return math.Abs(m.quantity/measure-1) < alike }
		if other && (math.IsNaN(m.quantity) || slices.ContainsFunc(measures, fits)) {
			return m.around, true
		}
	}
	return "", false
}

// otherScale quotes a remark that may make the readings something else than linear power. A setting such as "10 dB" does not.
func (r *raster) otherScale() (quote string, found bool) {
	for m := range r.mentions() {
		scale := readingUnitOf(m.word).scale
		field := scale == scaleVolts || slices.Contains([]string{"amplitude", "amplitudes", "magnitude", "imaginary"}, m.word)
		if math.IsNaN(m.quantity) && (scale == scaleDB || field && !r.reading.isPower()) {
			return m.around, true
		}
	}
	return "", false
}

// mentionsStep holds if a remark may give the pitch or the size of a matrix.
func (r *raster) mentionsStep() bool {
	for m := range r.mentions() {
		if slices.Contains([]string{"step", "steps", "pitch", "spacing", "dx", "width", "range", "size", "resolution"}, m.word) {
			return true
		}
	}
	return false
}

// mentionsYFirst holds if the remarks name y and then x.
func (r *raster) mentionsYFirst() bool {
	axes := axisWord().FindAllString(strings.ToLower(strings.Join(r.remarks, "\n")), -1)
	return len(axes) > 1 && axes[0] == "y" && slices.Contains(axes, "x")
}

var axisWord = lazyRegexp(`\b[xy]\b`)
