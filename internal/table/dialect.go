package table

import (
	"encoding/csv"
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
func sniff(text string) (dialect, error) {
	var d dialect
	var rows [][]string
	lines := sample(text)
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

// sample returns lines from all over the text, or every line of a short one.
func sample(text string) (lines []string) {
	const wantedBytes, fewestLines = 1 << 16, 64
	stride := max(1, min(len(text)/wantedBytes, strings.Count(text, "\n")/fewestLines)) | 1
	n := 0
	for line := range strings.SplitSeq(text, "\n") {
		if isComment(line) || strings.TrimSpace(line) == "" {
			continue
		}
		if n%stride == 0 {
			lines = append(lines, line)
		}
		n++
	}
	return lines
}

// alikeRows splits lines and returns those of the commonest width that hold two or more numbers.
func alikeRows(lines []string, separator byte) (best [][]string) {
	byWidth := map[int][][]string{}
	for _, line := range lines {
		cells := split(nil, line, separator)
		if countNumbers(cells) < 2 || slices.ContainsFunc(cells, holdsSeveralNumbers) {
			continue
		}
		if byWidth[len(cells)] = append(byWidth[len(cells)], cells); len(byWidth[len(cells)]) >= len(best) {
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

// split appends the line's cells, trimmed and unquoted, to cells.
func split(cells []string, line string, separator byte) []string {
	start := len(cells)
	if separator == ' ' {
		cells = slices.AppendSeq(cells, strings.FieldsSeq(line))
	} else {
		for cell := range strings.SplitSeq(line, string(separator)) {
			cells = append(cells, strings.TrimSpace(cell))
		}
	}
	if !strings.Contains(line, `"`) {
		return cells
	}
	// A csv.Reader for each line is slow, so it gets only lines with quotes that do more than wrap a cell.
	for i, cell := range cells[start:] {
		if n := len(cell); n >= 2 && cell[0] == '"' && cell[n-1] == '"' {
			cell = strings.TrimSpace(cell[1 : n-1])
		}
		if strings.Contains(cell, `"`) {
			return splitQuoted(cells[:start], line, separator)
		}
		cells[start+i] = cell
	}
	return cells
}

func splitQuoted(cells []string, line string, separator byte) []string {
	quoted := csv.NewReader(strings.NewReader(strings.Trim(line, " ")))
	quoted.Comma, quoted.LazyQuotes, quoted.TrimLeadingSpace = rune(separator), true, separator != '\t'
	record, _ := quoted.Read() // lazy quotes leave nothing to fail on
	for _, cell := range record {
		cells = append(cells, strings.TrimSpace(cell))
	}
	return cells
}

// isComment knows the marks of Python, MATLAB, Touchstone and C, and tells them from a spreadsheet's errors.
func isComment(line string) bool {
	line = strings.TrimLeft(line, " \t")
	if strings.HasPrefix(line, "#") {
		return !slices.ContainsFunc([]string{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"},
			func(cell string) bool { return strings.HasPrefix(line, cell) })
	}
	return strings.HasPrefix(line, "%") || strings.HasPrefix(line, "!") || strings.HasPrefix(line, "//")
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
