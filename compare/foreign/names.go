package foreign

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/thzlab/thzlab/internal/table"
)

// label is a column's or array's name taken apart: "StageX (mm)" has the words stage and x, and the unit mm.
type label struct {
	words []string
	unit  string
}

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	bracketed = lazyRegexp(`^(.+)[(\[{]([^()\[\]{}]*)[)\]}](.*)$`)
	camelHump = lazyRegexp(`([a-z]{2})([A-Z])`)
	gluedUnit = lazyRegexp(`\b([xyz])([cmunµμ]m)\b`)
)

func parseLabel(name string) (l label) {
	if name == table.Clock {
		return label{words: []string{"time"}}
	}
	if parts := bracketed().FindStringSubmatch(name); parts != nil {
		name, l.unit = parts[1]+" "+parts[3], strings.TrimPrefix(strings.ToLower(strings.TrimSpace(parts[2])), "in ")
	}
	name = strings.ToLower(camelHump().ReplaceAllString(strings.Replace(name, "dBm", " dBm", 1), "$1 $2"))
	name = gluedUnit().ReplaceAllString(name, "$1 $2")
	// A micro sign saved in a legacy code page arrives as U+FFFD and must stay part of its unit.
	l.words = strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != unicode.ReplacementChar })
	for i, word := range slices.Backward(l.words) {
		last := i == len(l.words)-1
		if l.unit == "" && isUnit(word) && (last || !isAlsoAWord(word)) && (i > 0 || readingUnitOf(word).scale != "") {
			if l.unit = word; len(l.words) > 1 {
				l.words = slices.Delete(l.words, i, i+1)
			}
			break
		}
	}
	return l
}

func (l label) has(words ...string) bool {
	return slices.ContainsFunc(l.words, func(word string) bool { return slices.Contains(words, word) })
}

// isAxis tells a stage's x or y from a lock-in's, which is in volts.
func (l label) isAxis(axis string) bool {
	named := l.has(axis, axis+"s", axis+axis, axis+"pos", "pos"+axis, axis+"position", axis+"axis", axis+"coord", axis+"vec") ||
		axis == "x" && l.has("horizontal") || axis == "y" && l.has("vertical")
	return named && readingUnitOf(l.unit).scale == ""
}

func (l label) isPlane() bool {
	return l.isAxis("z") && len(l.words)+len(l.unit) > 1 || l.has("plane", "freq", "frequency")
}

func (l label) isTime() bool { return l.has("time", "timestamp", "t") }

func (l label) isIndex() bool {
	return l.has("index", "idx", "point", "id", "n", "no", "row", "col", "i", "j", "ix", "iy", "iteration")
}

func (l label) isBookkeeping() bool {
	return l.isTime() || l.isIndex() || l.has("column", "unnamed", "simulated")
}

func (l label) isPower() bool { return l.has("power", "intensity", "irradiance", "p") }

func (l label) isPhase() bool { return l.has("phase", "theta", "angle", "arg") }

// mayNotBePower holds for the names of fields and levels.
func (l label) mayNotBePower() bool {
	field := l.has("amplitude", "amp", "ampl", "magnitude", "mag", "abs", "field", "efield", "e", "ex", "ey", "ez", "r", "x", "y",
		"re", "real", "im", "imag", "s11", "s12", "s21", "s22", "rms", "current")
	return field && !l.isPower() || l.isPhase() || l.has("level", "log", "log10", "lg", "ln", "gain", "sqrt") ||
		strings.Contains(strings.Join(l.words, ""), "db")
}
