package runs

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/thzlab/thzlab/internal/journal"
)

// ScoresFile is a journal in a scan folder, with a record for each comparison that the scan was part of.
const ScoresFile = "scores.log"

// ScoreRecord is one line of ScoresFile.
type ScoreRecord struct {
	UnixNS      int64    `json:"unix_ns"` // the same in all the scans of one comparison
	Model       string   `json:"model"`
	Verdict     string   `json:"verdict"`
	Headline    string   `json:"headline,omitempty"` // the verdict as it is shown
	Reason      string   `json:"reason"`
	Suppression *float64 `json:"suppression"`
	Scores      any      `json:"scores"` // the scan's compare.Image or compare.Decision
}

// keepScores adds the comparison to each of its scans' folders. An archived run may be read-only
// and still deserves its verdict, so a failure only gives a note.
func (c *Comparison) keepScores() {
	record := ScoreRecord{UnixNS: time.Now().UnixNano(), Model: c.Model, Verdict: c.Verdict, Headline: c.Headline(),
		Reason: c.Reason, Suppression: c.Suppression}
	var failure error
	keep := func(dir string, scores any) {
		record.Scores = scores
		if err := record.appendTo(dir); failure == nil {
			failure = err
		}
	}
	for _, image := range c.Images {
		keep(image.Scan, image)
	}
	for _, decision := range c.Decisions {
		keep(decision.Scan, decision)
	}
	if failure != nil {
		c.Notes = append(c.Notes, fmt.Sprintf("Not all scores are kept with their scans, for InfluxDB (%v).", failure))
	}
}

func (r ScoreRecord) appendTo(scanDir string) error {
	writer, err := journal.Open(filepath.Join(scanDir, ScoresFile), nil)
	if err != nil {
		return err
	}
	return errors.Join(writer.Append(r), writer.Close())
}
