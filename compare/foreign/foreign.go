// Package foreign reads scans made by other programs, as lists of points or as matrices, from text, LabVIEW, NumPy, MATLAB
// and PyTorch files.
//
// It does not guess. A file is taken for linear power in mm only if nothing in it speaks against that: no name, no other text,
// and not the numbers themselves. Otherwise the error names the option that settles the matter, as in Options.Unit=um.
// An option that would have no effect is refused too, as it shows that the file is not read as its user expects.
package foreign

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/thzlab/thzlab/internal/datafile"
	"github.com/thzlab/thzlab/internal/table"
	"github.com/thzlab/thzlab/scan"
)

// Scan is one plane of a file on a grid, as linear power unless Volts is set.
type Scan struct {
	scan.Table
	ZMM          float64 // from the design's output plane
	FrequencyGHz float64 // 0 unless that is what tells the planes apart
	Volts        bool
	// PowerUnit is the size of the values' unit where the file names it, such as 1e-3 for mW or dBm, and otherwise 0.
	PowerUnit float64
	Simulated bool   // the file was exported from a simulated scan
	Note      string // how the file was read
}

// raster is a file's readings on their way to becoming Scans.
type raster struct {
	Scan
	unitX, unitY string   // as named in the file
	reading      label    // the name of the values
	isField      bool     // the values are magnitudes of a complex field
	remarks      []string // the file's text that was not understood
	notes        []string
	exported     bool // thzlab wrote the file
	planes       planes
}

// Read parses a file, and returns the plane that the options choose, or else all. The name appears in errors.
func Read(name string, data []byte, o Options) ([]*Scan, error) {
	o.Scale, o.Unit = strings.ToLower(o.Scale), strings.ToLower(o.Unit)
	if err := o.validate(); err != nil {
		return nil, err
	}
	file, err := datafile.Open(data)
	var r *raster
	switch {
	case err != nil:
	case file.Kind == datafile.Picture:
		err = errors.New("this is a picture, whose shades say nothing sure of power; save the readings as text or as an array")
	case file.Kind == datafile.Text:
		t, readErr := table.Read(name, data, decimalMarks[o.Decimal])
		if errors.Is(readErr, table.ErrDecimalMark) {
			return nil, fmt.Errorf("%w, or say which the decimal mark is with Options.Decimal=point or Options.Decimal=comma", readErr)
		} else if readErr != nil {
			return nil, readErr
		}
		r, err = fromTable(t, o)
	default:
		if err = o.refuse("the file is not text", "Decimal"); err == nil {
			r, err = fromArrays(file, o)
		}
	}
	var scans []*Scan
	if err == nil {
		if r.reading.words == nil { // then the file's name is the only one that they have
			r.remarks = append(r.remarks, filepath.Base(name))
		}
		scans, err = r.scans(o)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return scans, nil
}

// finish reads one plane, as linear power or volts in design coordinates.
func (r *raster) finish(index int, o Options) error {
	if err := r.planes.read(r, index); err != nil {
		return err
	}
	if err := r.place(o); err != nil {
		return err
	}
	return r.linearize(o)
}

func (r *raster) scan() *Scan {
	s := r.Scan
	s.Note = strings.Join(r.notes, "; ")
	return &s
}

func (r *raster) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}
