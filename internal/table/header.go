package table

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// headerDepth is how many lines above the data are searched for a header.
const headerDepth = 8

// header finds the column names among the lines above the data, and returns the lines that they came from. It prefers a line with
// a row of units below it, then one that names x and y, and then the nearest that has a name for each column.
func (d dialect) header(preamble []string) (names, lines []string) {
	cut := make([][]string, len(preamble))
	for i, line := range preamble {
		cut[i] = d.names(line, string(d.separator)+separators)
	}
	for i, units := range slices.Backward(cut) {
		if i > 0 && cut[i-1] != nil && slices.ContainsFunc(units, isUnit) && !slices.ContainsFunc(units, isName) {
			return withUnits(cut[i-1], units), preamble[i-1 : i+1]
		}
	}
	for i, names := range slices.Backward(cut) {
		if namesAxis(names, "x") && namesAxis(names, "y") {
			return names, preamble[i : i+1]
		}
	}
	for i, line := range slices.Backward(preamble) {
		if names := d.names(line, string(d.separator)); names != nil {
			// Below the x of a matrix's columns, pandas may give the name of its rows a line of its own.
			below := split(nil, preamble[len(preamble)-1], d.separator)
			if isNumber(names[1]) && axisIn(below[0]) != "" && len(below) == len(names) && strings.Join(below[1:], "") == "" {
				names[0] = below[0]
			}
			return names, preamble[i : i+1]
		}
	}
	if last := len(cut) - 1; last >= 0 && cut[last] != nil && isComment(preamble[last]) { // as NumPy writes a header
		return cut[last], preamble[last:]
	}
	return nil, nil
}

func withUnits(names, units []string) []string {
	for i := range min(len(names), len(units)) {
		if unit := strings.Trim(units[i], "()[]"); unit != "" && !strings.ContainsAny(names[i], "([") {
			names[i] += " (" + unit + ")"
		}
	}
	return names
}

var axisLetter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\PL|pos|stage)([xy])(?:$|\PL|pos|[mcu]m)`) })

// axisIn is the first of "x" and "y" that a name holds as a word, or "".
func axisIn(name string) string {
	if match := axisLetter().FindStringSubmatch(strings.ToLower(name)); match != nil {
		return match[1]
	}
	return ""
}

func namesAxis(names []string, axis string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return axisIn(name) == axis })
}

// names cuts a line into one name for each column, at the first of the separators that does so, or returns nil.
func (d dialect) names(line, tried string) []string {
	comment := isComment(line)
	if comment {
		line = strings.TrimLeft(line, "#%!/ ")
	}
	for _, separator := range []byte(tried) {
		ways := [][]string{split(nil, line, separator)}
		if separator == ' ' { // names may hold spaces: "x (mm) y (mm)", or "x position   y position"
			ways = append(ways, attachUnits(ways[0]), slices.DeleteFunc(
				split(nil, strings.ReplaceAll(line, "  ", "\t"), '\t'), func(s string) bool { return s == "" }))
		}
		for _, names := range ways {
			// LabVIEW ends its header with a Comment column that the rows leave out.
			if len(names) > len(d.numeric) && strings.EqualFold(names[len(names)-1], "comment") {
				names = names[:len(names)-1]
			}
			for len(names) > len(d.numeric) && names[len(names)-1] == "" {
				names = names[:len(names)-1]
			}
			fits := len(names) >= d.required() && len(names) <= len(d.numeric) && slices.ContainsFunc(names[1:], func(s string) bool { return s != "" })
			mayBeProse := comment || separator == ' '
			if fits && (!mayBeProse || !isProse(names)) {
				return append(names, make([]string, len(d.numeric)-len(names))...)
			}
		}
	}
	return nil
}

// isProse recognises a sentence or a line of a legend, such as "Column 1: x", that happens to have a word for each column.
func isProse(words []string) bool {
	if countNumbers(words[1:]) == len(words)-1 { // the axis of a matrix
		return false
	}
	return namesAxis(words, "x") != namesAxis(words, "y") || slices.ContainsFunc(words, func(word string) bool {
		return word != "" && (!strings.ContainsFunc(word, unicode.IsLetter) || strings.HasSuffix(word, ":"))
	})
}

func attachUnits(words []string) (names []string) {
	for _, word := range words {
		if len(names) > 0 && strings.IndexAny(word, "([") == 0 {
			names[len(names)-1] += " " + word
		} else {
			names = append(names, word)
		}
	}
	return names
}

func isUnit(cell string) bool {
	switch strings.ToLower(cell) {
	case "m", "cm", "mm", "um", "µm", "μm", "nm", "in", "inch", "db", "dbm", "v", "mv", "w", "mw":
		return true
	}
	return strings.IndexAny(cell, "([") == 0
}

// isName tells a column's name from a unit or symbol in a row of units.
func isName(cell string) bool {
	return !isUnit(cell) && (len(cell) > len("arb. units") || axisIn(cell) != "")
}
