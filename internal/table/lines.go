package table

import (
	"encoding/csv"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// text is a file's lines, with or without a carriage return at their end.
type text struct {
	lines        iter.Seq[string]
	bytes, count int
}

func linesOf(content string) text {
	end, count := "\n", strings.Count(content, "\n")
	if returns := strings.Count(content, "\r"); returns > 3*count { // as classic Mac OS ends lines
		end, count = "\r", returns
	}
	// SplitSeq can be ranged over only once.
	return text{func(yield func(string) bool) { strings.SplitSeq(content, end)(yield) }, len(content), count + 1}
}

// sample returns lines from all over the text, or every line of a short one, and counts those that could be rows.
func (t text) sample() (some []string, mostRows int, err error) {
	const wantedBytes, fewestLines, mostBytes = 1 << 16, 64, 4 * MaxLineBytes
	stride := max(1, min(t.bytes/wantedBytes, t.count/fewestLines)) | 1
	number, taken := 0, 0
	for line := range t.lines {
		if number++; len(line) > MaxLineBytes {
			return nil, 0, fmt.Errorf("line %d is longer than the limit of %d MB; save a table, with one row on each line", number, MaxLineBytes>>20)
		}
		if isComment(line) || strings.TrimSpace(line) == "" {
			continue
		}
		if mostRows%stride == 0 && taken < mostBytes {
			some, taken = append(some, line), taken+len(line)
		}
		mostRows++
	}
	return some, mostRows, nil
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
	quoted := csv.NewReader(strings.NewReader(strings.Trim(line, " \r")))
	quoted.Comma, quoted.LazyQuotes, quoted.TrimLeadingSpace = rune(separator), true, separator != '\t'
	record, _ := quoted.Read() // lazy quotes leave nothing to fail on
	for _, cell := range record {
		cells = append(cells, strings.TrimSpace(cell))
	}
	return cells
}

// isComment knows the marks of Python, MATLAB, Touchstone and C, and tells them from a spreadsheet's errors.
func isComment(line string) bool {
	if line != "" && (line[0] >= '0' || line[0] == '-') { // as nearly every line starts
		return false
	}
	line = strings.TrimLeft(line, " \t")
	if strings.HasPrefix(line, "#") {
		return !slices.ContainsFunc([]string{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"},
			func(cell string) bool { return strings.HasPrefix(line, cell) })
	}
	return strings.HasPrefix(line, "%") || strings.HasPrefix(line, "!") || strings.HasPrefix(line, "//")
}
