package thzlab

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/scan"
	"github.com/thzlab/thzlab/scan/influx"
)

// scoresFile is a journal in a scan folder, with a record for each comparison that the scan was part of.
const scoresFile = "scores.log"

type scoreRecord struct {
	UnixNS      int64    `json:"unix_ns"` // the same in all the scans of one comparison
	Model       string   `json:"model"`
	Verdict     string   `json:"verdict"`
	Reason      string   `json:"reason"`
	Suppression *float64 `json:"suppression"`
	Scores      any      `json:"scores"` // the scan's compare.Image or compare.Decision
}

// keepScores adds the comparison to each of its scans' folders. An archived run may be read-only
// and still deserves its verdict, so a failure only gives a note.
func (c *Comparison) keepScores() {
	record := scoreRecord{UnixNS: time.Now().UnixNano(), Model: c.Model, Verdict: c.Verdict, Reason: c.Reason, Suppression: c.Suppression}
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

func (r scoreRecord) appendTo(scanDir string) error {
	writer, err := journal.Open(filepath.Join(scanDir, scoresFile), nil)
	if err != nil {
		return err
	}
	return errors.Join(writer.Append(r), writer.Close())
}

// scoresFeed follows the comparisons of a scan.
func scoresFeed(folder *scan.Folder) influx.Feed {
	path := folder.Path(scoresFile)
	reader := journal.NewReader(path)
	return func(emit func(...influx.Point) error) error {
		err := reader.Each(func(line []byte) error {
			var record scoreRecord
			if json.Unmarshal(line, &record) != nil {
				return fmt.Errorf("%s holds no scores; delete it, and compare again", path)
			}
			return emit(record.points(folder.Header)...)
		})
		if errors.Is(err, fs.ErrNotExist) { // not compared yet
			return nil
		}
		return err
	}
}

// points gives the scan's numbers, and the verdict. All the scans of a run give the same verdict, which the server keeps once.
func (r scoreRecord) points(h scan.Header) []influx.Point {
	scores := influx.Fields{"model": r.Model}
	all, _ := r.Scores.(map[string]any)
	for name, value := range all {
		if number, ok := value.(float64); ok {
			scores[name] = number
		}
	}
	verdict := influx.Fields{"model": r.Model, "verdict": r.Verdict, "reason": r.Reason}
	if r.Suppression != nil {
		verdict["suppression"] = *r.Suppression
	}
	return []influx.Point{
		influx.NewPoint("score", influx.ScanTags(h), scores, r.UnixNS),
		influx.NewPoint("verdict", influx.RunTags(h.Run, h.Simulated), verdict, r.UnixNS),
	}
}
