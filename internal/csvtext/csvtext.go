// Package csvtext writes a user's text into CSV files so that it stays text.
package csvtext

import (
	"encoding/csv"
	"strings"
)

// Line joins cells into one line, with its end. A cell that a spreadsheet would take for a formula gets an apostrophe.
func Line(cells ...string) string {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		if safe[i] = cell; strings.IndexAny(cell, "=+-@\t\r") == 0 {
			safe[i] = "'" + cell
		}
	}
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{safe}) // a Builder does not fail
	return line.String()
}
