package watch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/scan"
	"github.com/thzlab/thzlab/scan/influx"
)

// scoresFeed follows the comparisons of a scan.
func scoresFeed(folder *scan.Folder) influx.Feed {
	path := folder.Path(runs.ScoresFile)
	reader := journal.NewReader(path)
	return func(emit func(...influx.Point) error) error {
		err := reader.Each(func(line []byte) error {
			var record runs.ScoreRecord
			if json.Unmarshal(line, &record) != nil {
				return fmt.Errorf("%s holds no scores; delete it, and compare again", path)
			}
			return emit(scorePoints(record, folder.Header)...)
		})
		if errors.Is(err, fs.ErrNotExist) { // not compared yet
			return nil
		}
		return err
	}
}

// scorePoints gives the scan's numbers, and the verdict. All the scans of a run give the same verdict, which the server keeps once.
func scorePoints(r runs.ScoreRecord, h scan.Header) []influx.Point {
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
