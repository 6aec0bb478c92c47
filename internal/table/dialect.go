package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

var errNoTable = errors.New("found no table of numbers; save it as text, with tabs, commas, semicolons or spaces between the columns")

// separators is in order of preference; a space stands for any run of white space.
const separators = "\t;|, "

// dialect is how one file writes its rows.
type dialect struct {
	separator, decimal byte
	numeric            []bool // for each column
}

// required is the number of cells up to the last numeric column.
func (d dialect) required() int {
	n := len(d.numeric)
	for n > 0 && !d.numeric[n-1] {
		n--
	}
	return n
}

// sniff finds the dialect that makes rows of numbers out of the most lines.
func sniff(lines []string) (dialect, error) {
	var d dialect
	var rows [][]string
	for _, separator := range []byte(separators) {
		if found := alikeRows(lines, separator); len(found) > len(rows) {
			d.separator, rows = separator, found
		}
	}
	if len(rows) == 0 {
		return d, errNoTable
	}
	d.numeric = numericColumns(rows)
	if d.required() == 0 {
		return d, errNoTable
	}
	// A row that starts with text is a padded title, whose numbers may be written another way.
	first := slices.Index(d.numeric, true)
	rows = slices.DeleteFunc(rows, func(row []string) bool { return !isNumber(row[first]) && !isMissing(row[first]) })
	var err error
	d.decimal, err = decimalMark(slices.Concat(rows...), d.separator)
	return d, err
}

// alikeRows splits lines and returns those of the commonest width that hold two or more numbers.
func alikeRows(lines []string, separator byte) (best [][]string) {
	byWidth := map[int][][]string{}
	for _, line := range lines {
		cells := split(nil, line, separator)
		if countNumbers(cells) < 2 || slices.ContainsFunc(cells, holdsSeveralNumbers) {
			continue
		}
		byWidth[len(cells)] = append(byWidth[len(cells)], cells)
		if len(byWidth[len(cells)]) >= len(best) {
			best = byWidth[len(cells)]
		}
	}
	return best
}

// holdsSeveralNumbers recognises a cell that was cut at the wrong separator, such as "5 2" from "1,5 2,5".
func holdsSeveralNumbers(cell string) bool {
	pieces := strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(separators, r) })
	return len(pieces) > 1 && !isNumber(cell) && countNumbers(pieces) == len(pieces)
}

// numericColumns marks the columns with more numbers than text.
func numericColumns(rows [][]string) []bool {
	numeric := make([]bool, len(rows[0]))
	for i := range numeric {
		numbers, texts := 0, 0
		for _, row := range rows {
			if isNumber(row[i]) || strings.EqualFold(row[i], "nan") {
				numbers++
			} else if !isMissing(row[i]) {
				texts++
			}
		}
		numeric[i] = numbers > 0 && numbers >= texts
	}
	return numeric
}

// decimalMark goes by the cells that can be read in only one way.
func decimalMark(cells []string, separator byte) (byte, error) {
	points, commas, doubtful := 0, 0, ""
	for _, cell := range cells {
		_, withPoint := parseNumber(cell, '.')
		_, withComma := parseNumber(cell, ',')
		switch {
		case withPoint && !withComma:
			points++
		case withComma && !withPoint:
			commas++
		case withComma && strings.Contains(cell, ","):
			doubtful = cell
		}
	}
	switch {
	case commas > points:
		return ',', nil
	case points > 0 || doubtful == "":
		return '.', nil
	case separator == ';': // spreadsheets use it only where the comma is taken
		return ',', nil
	}
	return 0, fmt.Errorf("the comma in %q may mark decimals or thousands; save the file with decimal points and without digit grouping", doubtful)
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
