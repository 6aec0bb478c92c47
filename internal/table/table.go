// Package table reads tables of numbers from text as LabVIEW, MATLAB, Excel and Python save them:
// any common separator, decimal commas, titles and comments, with or without a header, and LabVIEW's measurement files.
package table

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/thzlab/thzlab/internal/textfile"
)

// Limits on a table.
const (
	MaxCells     = 1 << 26
	MaxLineBytes = 1 << 20
)

// Table holds a file's columns in their order.
type Table struct {
	Names   []string    // one for each column, with its unit if that stood in a row of its own; nil without a header
	Columns [][]float64 // NaN marks a missing value; a column of text is nil
	Rows    int
	Breaks  []int // the rows that follow an empty line, a comment or a title in the midst of the data
	// Remarks is all the text that is neither a name nor a number: titles, comments, footers, and the words in the first row.
	// It may say what the numbers mean, so a reader has to look at it.
	Remarks []string
}

// Read parses a table. The name appears in errors. The decimal mark is '.' or ',', or 0 to go by the content.
func Read(name string, data []byte, decimal byte) (*Table, error) {
	var content strings.Builder
	content.Grow(len(data))
	if _, err := io.Copy(&content, textfile.NewReader(data)); err != nil {
		return nil, fmt.Errorf("%s: %w; save it as UTF-8 text", name, err)
	}
	read := parse
	if isLabVIEW(content.String()) {
		read = parseLabVIEW
	}
	t, err := read(linesOf(content.String()), known{separators: separators, decimal: decimal, fewestNumbers: 2})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, texts := range [][]string{t.Names, t.Remarks} {
		for i, text := range texts {
			texts[i] = strings.Clone(text) // or it would keep the whole file in memory
		}
	}
	return t, nil
}

// remarks collects lines that hold a letter, each once, up to MaxLineBytes in all.
type remarks struct {
	lines []string
	seen  map[string]bool
	bytes int
}

func (r *remarks) add(line string) {
	if r.bytes > MaxLineBytes || r.seen[line] || !strings.ContainsFunc(line, unicode.IsLetter) {
		return
	}
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	r.lines, r.seen[line], r.bytes = append(r.lines, line), true, r.bytes+len(line)
}

// reader carries the state of one pass over the lines.
type reader struct {
	dialect
	table    Table
	preamble []string // the last lines before the data
	doubt    error    // why the line last skipped is wrong if data follows it
	remarks  remarks
	paused   bool // a line has been skipped since the last row
}

func parse(t text, k known) (*Table, error) {
	some, mostRows, err := t.sample()
	if err != nil {
		return nil, err
	}
	d, err := k.sniff(some, t)
	if err != nil {
		return nil, err
	}
	if mostRows*len(d.numeric) > MaxCells {
		return nil, fmt.Errorf("the table has %d lines of %d values; the limit is %d values, so split it", mostRows, len(d.numeric), MaxCells)
	}
	r := reader{dialect: d, table: Table{Columns: make([][]float64, len(d.numeric))}}
	for i, numeric := range d.numeric {
		if numeric { // a value takes a byte or more, which bounds what short lines can make this allocate
			r.table.Columns[i] = make([]float64, 0, min(mostRows, t.bytes/len(d.numeric)+1))
		}
	}
	row := make([]float64, len(d.numeric))
	var cells []string
	number := 0
	for line := range t.lines {
		number++
		cells = cells[:0]
		if !isComment(line) {
			cells = split(cells, line, d.separator)
		}
		if d.parseRow(row, cells) {
			err = r.keep(row, cells)
		} else {
			err = r.skip(line, cells, number)
		}
		if err != nil {
			return nil, err
		}
	}
	if r.table.Rows == 0 {
		return nil, cmp.Or(r.doubt, errNoTable)
	}
	names, lines := d.header(r.preamble)
	r.table.Names = names
	r.table.Remarks = slices.DeleteFunc(r.remarks.lines, func(line string) bool { return slices.Contains(lines, line) })
	return &r.table, nil
}

func (r *reader) keep(row []float64, cells []string) error {
	t := &r.table
	if r.doubt != nil {
		return r.doubt
	}
	if r.paused && t.Rows > 0 {
		t.Breaks = append(t.Breaks, t.Rows)
	}
	for i, numeric := range r.numeric {
		if numeric {
			t.Columns[i] = append(t.Columns[i], row[i])
		}
	}
	if t.Rows == 0 {
		for i, cell := range cells {
			if i >= len(r.numeric) || !r.numeric[i] {
				r.remarks.add(cell)
			}
		}
	}
	t.Rows, r.paused = t.Rows+1, false
	return nil
}

// skip passes over a title, header, comment or footer, but refuses a damaged row of data.
func (r *reader) skip(line string, cells []string, number int) error {
	r.paused, line = true, strings.TrimRight(line, "\r")
	r.remarks.add(line)
	if r.table.Rows == 0 && strings.ContainsFunc(line, isAlphanumeric) {
		r.preamble = append(r.preamble[max(0, len(r.preamble)-headerDepth+1):], line)
		r.doubt = nil
	}
	first, numbers := slices.Index(r.numeric, true), countNumbers(cells)
	if numbers == 0 || r.table.Rows > 0 && slices.Contains(r.preamble, line) {
		return nil
	}
	startsAsData := first < len(cells) && isNumber(cells[first])
	fillsRow := 2*numbers > len(r.numeric)-first
	switch damage := fmt.Errorf("line %d %s; correct or delete that line", number, r.fault(cells)); {
	case startsAsData && r.table.Rows > 0:
		return damage
	case fillsRow && (startsAsData || r.table.Rows > 0 || r.lacksOnlyFirst(cells)):
		r.doubt = damage
	}
	return nil
}

// lacksOnlyFirst recognises a row of data whose first number is spoilt, and tells it from the labels of a matrix.
func (d dialect) lacksOnlyFirst(cells []string) bool {
	first, row := slices.Index(d.numeric, true), make([]float64, len(d.numeric))
	if first >= len(cells) {
		return false
	}
	mended := slices.Clone(cells)
	mended[first] = "0"
	return d.parseRow(row, mended) && !isAxis(row[first+1:d.required()])
}

// parseRow fills row and reports whether cells are a row of data.
func (d dialect) parseRow(row []float64, cells []string) bool {
	if len(cells) < d.required() || countNumbers(cells[min(len(cells), len(row)):]) > 0 {
		return false
	}
	found := false
	for i, numeric := range d.numeric {
		if !numeric {
			continue
		}
		value, ok := parseNumber(cells[i], d.decimal)
		if !ok && !isMissing(cells[i]) {
			return false
		}
		if !ok {
			value = math.NaN()
		}
		row[i], found = value, found || ok
	}
	return found || strings.EqualFold(cells[d.required()-1], "nan")
}

// fault says why parseRow refused cells.
func (d dialect) fault(cells []string) string {
	if len(cells) >= d.required() {
		for i, numeric := range d.numeric[:d.required()] {
			if _, ok := parseNumber(cells[i], d.decimal); numeric && !ok && !isMissing(cells[i]) {
				return fmt.Sprintf("has %.40q in column %d, where the other lines have a number like 1%c5", cells[i], i+1, d.decimal)
			}
		}
	}
	return fmt.Sprintf("has %d values where the other lines have %d", len(cells), len(d.numeric))
}
