package runs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/textfile"
	"github.com/thzlab/thzlab/scan"
)

// LabelFile holds a run's Label. It may be added or edited at any time.
const LabelFile = "label.json"

const maxLabelBytes = 10_000

// Label is what its owner says of a run.
type Label struct {
	Sample string `json:"sample,omitempty"` // the printed part, so that its runs can be found together
	Note   string `json:"note,omitempty"`
}

// Encode returns the content of LabelFile, which is nil for an empty label.
func (l Label) Encode() ([]byte, error) {
	if size := len(l.Sample) + len(l.Note); size > maxLabelBytes {
		return nil, fmt.Errorf("the sample and the note have %d bytes, and the limit is %d; shorten them", size, maxLabelBytes)
	} else if size == 0 {
		return nil, nil
	}
	return json.MarshalIndent(l, "", "  ")
}

// LabelOf reads the label of a run or, for a numbered scan that has none, of the run that it is in.
// A file that cannot be read gives a note that says so, as the run is none the worse for it.
func LabelOf(dir string) (label Label) {
	data, err := safefile.ReadAtMost(filepath.Join(dir, LabelFile), safefile.MaxSmallBytes)
	if errors.Is(err, fs.ErrNotExist) {
		if scan.Number(dir) > 0 {
			return LabelOf(filepath.Dir(dir))
		}
		return label
	}
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err := cmp.Or(err, json.Unmarshal(data, &label)); err != nil {
		return Label{Note: fmt.Sprintf("%s cannot be read: %v", LabelFile, err)}
	}
	return label
}
