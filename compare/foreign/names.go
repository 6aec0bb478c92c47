package foreign

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// label is a column's or array's name taken apart: "StageX (mm)" has the words stage and x, and the unit mm.
type label struct {
	words []string
	unit  string
}

var (
	bracketed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+?)\s*[(\[]([^()\[\]]*)[)\]]\s*$`) })
	camelHump = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([a-z]{2})([A-Z])`) })
)

func parseLabel(name string) (l label) {
	if parts := bracketed().FindStringSubmatch(name); parts != nil {
		name, l.unit = parts[1], strings.ToLower(strings.TrimSpace(parts[2]))
	}
	name = strings.ToLower(camelHump().ReplaceAllString(name, "$1 $2"))
	// A micro sign saved in a legacy code page arrives as U+FFFD and must stay part of its unit.
	l.words = strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != unicode.ReplacementChar })
	if n := len(l.words); l.unit == "" && n > 1 {
		if last := l.words[n-1]; millimetres(last) != 0 || scaleOf(last) != "" || strings.ContainsRune(last, unicode.ReplacementChar) {
			l.words, l.unit = l.words[:n-1], last
		}
	}
	return l
}

func (l label) has(words ...string) bool {
	return slices.ContainsFunc(l.words, func(word string) bool { return slices.Contains(words, word) })
}

// isAxis tells a stage's x or y from a lock-in's, which is in volts.
func (l label) isAxis(axis string) bool {
	return scaleOf(l.unit) == "" && l.has(axis, axis+"s", axis+"pos", "pos"+axis, axis+"position", axis+"axis", axis+"coord", axis+"mm")
}

func (l label) isPlane() bool {
	return l.isAxis("z") && len(l.words)+len(l.unit) > 1 || l.has("plane", "freq", "frequency")
}

func (l label) isBookkeeping() bool {
	return l.has("time", "timestamp", "t", "index", "point", "id", "n", "no", "row", "col", "column", "iteration", "unnamed", "simulated")
}

func (l label) isPower() bool { return l.has("power", "intensity", "p") }

// scale is what the name says about the readings.
func (l label) scale() string {
	if scale := scaleOf(l.unit); scale != "" || len(l.words) != 1 {
		return scale
	}
	return scaleOf(l.words[0])
}

func scaleOf(unit string) string {
	switch unit {
	case "db", "dbm", "dbw", "dbc":
		return "db"
	case "v", "mv", "uv", "µv", "μv", "volt", "volts", "voltage":
		return "volts"
	}
	return ""
}

// millimetres is the length of a unit, or 0 if it is not one.
func millimetres(unit string) float64 {
	switch strings.TrimSuffix(unit, "s") {
	case "mm", "millimeter", "millimetre":
		return 1
	case "cm":
		return 10
	case "m", "meter", "metre":
		return 1000
	case "um", "µm", "μm", "micron":
		return 0.001
	case "in", "inch", "inche":
		return 25.4
	}
	return 0
}
