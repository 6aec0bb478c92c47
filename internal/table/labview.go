package table

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// Clock is the name of a column in which LabVIEW keeps the time of each sample.
const Clock = "X_Value"

func isLabVIEW(content string) bool {
	const within = 1 << 12
	return strings.Contains(content[:min(len(content), within)], "LabVIEW Measurement") && strings.Contains(content, Clock)
}

// A measurementFile is what the headers of a LabVIEW measurement file (.lvm) say. The file has a header of its own, and
// then segments of rows. The first segment, or each, has a header and a row of names.
type measurementFile struct {
	known
	names, units []string
	xName        string // of the X_Value columns
	samples      int    // in a segment
	remarks      remarks
	err          error
}

func parseLabVIEW(t text, k known) (*Table, error) {
	f := &measurementFile{known: k, xName: Clock}
	f.fewestNumbers = 1
	eachLabVIEWLine(t, func(line string, inHeader bool) bool {
		if inHeader {
			f.readHeader(line)
		}
		return true
	})
	if f.err != nil {
		return nil, f.err
	}
	rows := t
	rows.lines = func(yield func(string) bool) {
		eachLabVIEWLine(t, func(line string, inHeader bool) bool {
			if inHeader {
				line = "" // which keeps the lines' numbers, and leaves a break between segments
			}
			return yield(line)
		})
	}
	table, err := parse(rows, f.known)
	if err == nil {
		f.describe(table)
	}
	return table, err
}

func eachLabVIEWLine(t text, visit func(line string, inHeader bool) bool) {
	inHeader, inSpecial := true, false
	for line := range t.lines {
		starts := func(key string) bool { return strings.HasPrefix(strings.TrimLeft(line, `" `), key) }
		inHeader, inSpecial = inHeader || starts("Channels"), inSpecial || starts("***Start_Special***")
		if !visit(line, inHeader || inSpecial || starts(Clock)) {
			return
		}
		inHeader, inSpecial = inHeader && !starts("***End_of_Header***"), inSpecial && !starts("***End_Special***")
	}
}

func (f *measurementFile) readHeader(line string) {
	at := strings.IndexAny(line, "\t,;")
	if at < 0 || len(line) > MaxLineBytes {
		return
	}
	cells := append(split(nil, line, line[at]), "")
	switch key, value := cells[0], cells[1]; key {
	case "Decimal_Separator":
		if value == "." || value == "," {
			f.decimal = cmp.Or(f.decimal, value[0])
		}
	case "Samples":
		if f.samples == 0 {
			f.samples, _ = strconv.Atoi(value) // without it, only headers tell the segments apart
		}
	case "X_Dimension":
		if value != "Time" && value != "" {
			f.xName = "x"
		}
	case "Y_Unit_Label":
		if f.units != nil && !slices.Equal(f.units[1:], cells[1:]) {
			f.err = errors.New("its segments have different units; save them in one unit")
		}
		f.units, cells[0] = cells, ""
	case Clock:
		if f.names == nil {
			f.names, f.separators = cells, line[at:at+1]
		}
	default:
		f.remarks.add(line)
	}
}

func (f *measurementFile) describe(t *Table) {
	t.Names = make([]string, len(t.Columns))
	copy(t.Names, withUnits(f.names, f.units))
	channels := 0
	for i, name := range t.Names {
		if strings.HasPrefix(name, Clock) {
			t.Names[i] = f.xName
		} else if t.Columns[i] != nil {
			channels++
		}
	}
	t.Remarks = append(f.remarks.lines, t.Remarks...)
	const narrow = 3 // more channels are the columns of a matrix, however it was cut into segments
	if t.Breaks == nil && f.samples > 1 && channels <= narrow {
		for row := f.samples; row < t.Rows; row += f.samples {
			t.Breaks = append(t.Breaks, row)
		}
	}
}
