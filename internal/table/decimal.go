package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrDecimalMark ends the error for a file whose numbers can be read with either decimal mark.
var ErrDecimalMark = errors.New("save the file with decimal points and without digit grouping")

// marks is what a table's cells show of its decimal mark.
type marks struct {
	points, commas int    // cells that can be read in only one way
	doubtful       string // a cell such as "1.234", which can be read in both
	amongWhole     bool   // its column also has whole numbers, as it would if the mark grouped thousands
}

func (d dialect) marksIn(rows [][]string) (m marks) {
	first := slices.Index(d.numeric, true)
	doubtful, whole := make([]string, len(d.numeric)), make([]bool, len(d.numeric))
	for _, row := range rows {
		if !isNumber(row[first]) && !isMissing(row[first]) { // a padded title, whose numbers may be written another way
			continue
		}
		for i, cell := range row {
			_, withPoint := parseNumber(cell, '.')
			_, withComma := parseNumber(cell, ',')
			switch {
			case withPoint && !withComma:
				m.points++
			case withComma && !withPoint:
				m.commas++
			case withPoint && strings.ContainsAny(cell, ".,"):
				doubtful[i] = cell
			case withPoint && cell != "0":
				whole[i] = true
			}
		}
	}
	for i, cell := range doubtful {
		if cell != "" && !m.amongWhole {
			m.doubtful, m.amongWhole = cell, whole[i]
		}
	}
	return m
}

// rowsWithMarks returns the first rows that have a point or a comma within a cell.
func (d dialect) rowsWithMarks(all text) (rows [][]string) {
	const enough = 1 << 16 // cells
	either := strings.ReplaceAll(".,", string(d.separator), "")
	for line := range all.lines {
		if !strings.ContainsAny(line, either) || isComment(line) {
			continue
		}
		if cells := split(nil, line, d.separator); len(cells) == len(d.numeric) {
			if rows = append(rows, cells); len(rows)*len(cells) > enough {
				break
			}
		}
	}
	return rows
}

func (m marks) decimal(separator byte) (byte, error) {
	withComma := strings.Contains(m.doubtful, ",")
	switch {
	case m.commas > m.points:
		return ',', nil
	case m.points > 0 || m.doubtful == "":
		return '.', nil
	case !withComma && (!m.amongWhole || separator == ','): // who groups with points does not separate with commas
		return '.', nil
	case withComma && !m.amongWhole && separator == ';': // spreadsheets use it only where the comma is taken
		return ',', nil
	}
	return 0, fmt.Errorf("the mark in %q may stand for decimals or thousands; %w", m.doubtful, ErrDecimalMark)
}
