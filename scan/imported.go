package scan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
)

// Import describes a scan made elsewhere.
type Import struct {
	Source string `json:"source"`          // the file that it came from
	Note   string `json:"note,omitempty"`  // how that was read: columns, units, mirror
	Volts  bool   `json:"volts,omitempty"` // the values are volts for the folder's calibration, not linear power
	// PowerUnit is the size of the values' unit where the file names it, such as 1e-3 for mW or dBm, and otherwise 0.
	PowerUnit float64 `json:"power_unit,omitempty"`
	Points    int     `json:"points"` // set by CreateImported
}

// Table is values on a grid in design coordinates.
type Table struct {
	XMM, YMM []float64  // increasing
	Values   *mat.Dense // [y, x]; NaN where a point is missing
}

// CreateImported is Create for a scan made elsewhere, which header.Import describes. The folder is complete at once.
func CreateImported(dir string, header Header, table Table, files map[string][]byte) (*Folder, error) {
	if header.Import == nil {
		return nil, errors.New("scan: an imported scan needs Header.Import")
	}
	if err := cmp.Or(header.validate(), table.validate()); err != nil {
		return nil, fmt.Errorf("%s: %w", header.Import.Source, err)
	}
	values, described := ndarray.Matrix(table.Values), *header.Import
	described.Points, header.Import = 0, &described
	for _, value := range values.Data {
		if !math.IsNaN(value) {
			described.Points++
		}
	}
	const headersBytes = 4096
	var data bytes.Buffer
	data.Grow(8*(len(values.Data)+len(table.XMM)+len(table.YMM)) + headersBytes) // growing by doubling would hold the values twice more
	arrays := map[string]ndarray.Array{"x_mm": ndarray.Vector(table.XMM), "y_mm": ndarray.Vector(table.YMM), "values": values}
	if err := (ndarray.Archive{Arrays: arrays}).Write(&data); err != nil {
		return nil, err
	}
	complete, err := journal.Line(Record{Event: &Event{Stamp: Stamp{UnixNS: time.Now().UnixNano()}, Kind: EventComplete}})
	if err != nil {
		return nil, err
	}
	all := map[string][]byte{importFile: data.Bytes(), JournalFile: complete}
	maps.Copy(all, files)
	return Create(dir, header, all)
}

// Imported returns the values of a scan made elsewhere.
func (f *Folder) Imported() (Table, error) {
	data, err := safefile.Read(f.Path(importFile))
	if err != nil {
		return Table{}, err
	}
	archive, err := ndarray.DecodeNPZ(data)
	var planes []*mat.Dense
	if err == nil {
		planes, err = archive.Arrays["values"].Planes()
	}
	if err == nil {
		table := Table{archive.Arrays["x_mm"].Data, archive.Arrays["y_mm"].Data, planes[0]}
		if err = table.validate(); err == nil {
			return table, nil
		}
	}
	return Table{}, fmt.Errorf("%s is damaged (%w); import the scan again", f.Path(importFile), err)
}

func (t Table) validate() error {
	if rows, columns := t.Values.Dims(); rows != len(t.YMM) || columns != len(t.XMM) {
		return fmt.Errorf("%d x %d values do not fit axes of %d x %d", columns, rows, len(t.XMM), len(t.YMM))
	}
	for _, axis := range [][]float64{t.XMM, t.YMM} {
		for i, mm := range axis {
			if !(math.Abs(mm) < math.MaxFloat64) || i > 0 && mm <= axis[i-1] {
				return errors.New("the axes must be finite and increasing")
			}
		}
	}
	return nil
}
