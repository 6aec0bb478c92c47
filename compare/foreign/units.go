package foreign

import (
	"slices"
	"strings"
	"unicode"
)

const lengthUnits = "mm, cm, m, um, nm or in"

// millimetres is the length of a unit, or 0 if it is not one.
func millimetres(unit string) float64 {
	if len(unit) > len("ums") { // a plural; "ms" is not one
		unit = strings.TrimSuffix(unit, "s")
	}
	switch strings.Replace(unit, "meter", "metre", 1) {
	case "mm", "millimetre":
		return 1
	case "cm", "centimetre":
		return 10
	case "m", "metre":
		return 1000
	case "um", "µm", "μm", "micron", "micrometre":
		return 1e-3
	case "nm", "nanometre":
		return 1e-6
	case "in", "inch", "inche":
		return 25.4
	}
	return 0
}

// isUnit also holds for the units of position that are no lengths, and for one whose sign was lost with its code page.
func isUnit(word string) bool {
	return millimetres(word) != 0 || readingUnitOf(word).scale != "" || strings.ContainsRune(word, unicode.ReplacementChar) ||
		slices.Contains([]string{"steps", "microsteps", "counts", "px", "pixels", "deg", "mil", "mils"}, word)
}

// isAlsoAWord holds for the units that need a context to be taken as units.
func isAlsoAWord(unit string) bool { return len(unit) == 1 || unit == "in" || unit == "meter" }

// A readingUnit is what the unit of a reading says.
type readingUnit struct {
	scale string  // scaleLinear for watts, scaleDB or scaleVolts; empty for any other unit
	size  float64 // in watts or volts, or of 0 dB in watts or square volts; 0 if that is not known
}

var (
	prefixedUnit = lazyRegexp(`^(|[munpµμ\x{FFFD}]|milli|micro|nano)(?:(w|watts?)(?:/.*)?|(?:v|volts?|voltage) ?(?:rms|dc)?)$`)
	prefixes     = map[string]float64{"": 1, "m": 1e-3, "milli": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "micro": 1e-6, "n": 1e-9, "nano": 1e-9, "p": 1e-12}
	decibels     = lazyRegexp(`^(?:db[ (]?(?:[muµμ]?[vw]|m|c|i|fs)?\)?|decibels?)(?:/.*)?$`)
	references   = map[string]float64{"dbw": 1, "dbm": 1e-3, "dbv": 1, "dbmv": 1e-6, "dbuv": 1e-12, "dbµv": 1e-12}
	arbitrary    = lazyRegexp(`^(?:|%|1|-|a\.? ?u\.?|arb.*|counts?|cts|cps|norm.*|lin.*|rel.*|x, ?y)$`)
)

func readingUnitOf(unit string) readingUnit {
	switch parts := prefixedUnit().FindStringSubmatch(unit); {
	case decibels().MatchString(unit):
		return readingUnit{scaleDB, references[unit]}
	case parts == nil:
		return readingUnit{}
	case parts[2] != "":
		return readingUnit{scaleLinear, prefixes[parts[1]]}
	default:
		return readingUnit{scaleVolts, prefixes[parts[1]]}
	}
}
