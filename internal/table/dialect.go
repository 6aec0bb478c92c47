package table

import (
	"errors"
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

// known is what is known of a file's dialect before its rows are looked at.
type known struct {
	separators    string // that it may have
	decimal       byte   // 0 if that is not known
	fewestNumbers int    // in a row
}

// sniff finds the dialect that makes rows of numbers out of the most lines in a sample of the text.
func (k known) sniff(lines []string, all text) (dialect, error) {
	var d dialect
	var rows [][]string
	for _, separator := range []byte(k.separators) {
		if found := k.alikeRows(lines, separator); len(found) > len(rows) {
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
	if d.decimal = k.decimal; d.decimal != 0 {
		return d, nil
	}
	marks := d.marksIn(rows)
	if marks.points+marks.commas == 0 { // the few cells that tell may lie outside the sample
		marks = d.marksIn(append(rows, d.rowsWithMarks(all)...))
	}
	var err error
	d.decimal, err = marks.decimal(d.separator)
	return d, err
}

// alikeRows splits lines and returns those of the commonest width that hold enough numbers.
func (k known) alikeRows(lines []string, separator byte) (best [][]string) {
	byWidth := map[int][][]string{}
	for _, line := range lines {
		cells := split(nil, line, separator)
		if countNumbers(cells) < k.fewestNumbers || slices.ContainsFunc(cells, holdsSeveralNumbers) {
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

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
