package table

import (
	"slices"
	"strings"
)

// headerDepth is how many lines above the data are searched for a header.
const headerDepth = 4

// header returns the column names from the nearest line that has one for each column.
func (d dialect) header(preamble []string) []string {
	for i, line := range slices.Backward(preamble) {
		names := d.names(line)
		if names == nil {
			continue
		}
		if i == 0 || !slices.ContainsFunc(names, isUnit) || slices.ContainsFunc(names, isName) {
			return names
		}
		above := d.names(preamble[i-1])
		for k := range above {
			if unit := strings.Trim(names[k], "()[]"); unit != "" {
				above[k] += " (" + unit + ")"
			}
		}
		if above != nil {
			return above
		}
	}
	return nil
}

// names cuts a line into one name for each column, or returns nil. A header in a comment, as NumPy
// writes it, need not use the data's separator.
func (d dialect) names(line string) []string {
	tried := string(d.separator)
	if isComment(line) {
		line, tried = strings.TrimLeft(line, "#%!/ "), tried+separators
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
			if len(names) >= d.required() && len(names) <= len(d.numeric) && slices.ContainsFunc(names[1:], func(s string) bool { return s != "" }) {
				return append(names, make([]string, len(d.numeric)-len(names))...)
			}
		}
	}
	return nil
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
	case "m", "cm", "mm", "um", "µm", "μm", "in", "inch":
		return true
	}
	return strings.IndexAny(cell, "([") == 0
}

// isName tells a column's name from a unit or symbol in a row of units.
func isName(cell string) bool { return !isUnit(cell) && len(cell) > len("arb. units") }
