package runs

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
)

// Entry is one run in a lab's notebook: a scan, an experiment, or numbered scans that have a report.
type Entry struct {
	Dir     string    `json:"run"`
	Created time.Time `json:"created,omitzero"`
	Label
	Models         []string  `json:"models,omitempty"`
	FrequenciesGHz []float64 `json:"frequencies_ghz,omitempty"`
	State          State     `json:"state"`
	// Verdict is the worst that its scans were last given. A run has none until it is complete, and no pass until all its objects have been judged.
	Verdict       string `json:"verdict,omitempty"`
	Headline      string `json:"headline,omitempty"` // the verdict in capitals, which says if a pass leaves blocking open
	VerdictReason string `json:"verdict_reason,omitempty"`
	Report        bool   `json:"report"`
	Simulated     bool   `json:"simulated"`
}

// IsRun reports whether a folder has an Entry.
func IsRun(dir string) bool {
	return scan.IsFolder(dir) || logbook.IsExperiment(dir) || hasReport(dir) && len(logbook.ScanDirs(dir)) > 0
}

func hasReport(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, compare.ReportFile))
	return err == nil
}

// Describe reads no more of a scan than its header and the ends of its journals.
func Describe(dir string) Entry {
	e := Entry{Dir: dir, Label: LabelOf(dir), Report: hasReport(dir), State: Complete}
	folders, err := logbook.CurrentScans(dir)
	if err != nil {
		e.State = Unreadable
	} else if logbook.IsExperiment(dir) {
		header, _ := logbook.ReadHeader(dir) // CurrentScans has checked it
		e.Created, e.Simulated, e.State = header.Created, header.Simulated, glanceAtState(dir)
	} else {
		for i := 0; i < len(folders) && e.State == Complete; i++ {
			e.State = glanceAtState(folders[i].Dir)
		}
	}
	for _, folder := range folders {
		e.add(folder.Header)
	}
	if e.State == Complete {
		worst := worstScore(folders)
		e.Verdict, e.Headline, e.VerdictReason = worst.Verdict, cmp.Or(worst.Headline, strings.ToUpper(worst.Verdict)), worst.Reason
	}
	return e
}

func (e *Entry) add(h scan.Header) {
	e.Created, e.Simulated = cmp.Or(e.Created, h.Created), e.Simulated || h.Simulated
	if model := filepath.Base(h.Model); h.Model != "" && !slices.Contains(e.Models, model) {
		e.Models = append(e.Models, model)
	}
	if h.FrequencyGHz != 0 && !slices.Contains(e.FrequenciesGHz, h.FrequencyGHz) {
		e.FrequenciesGHz = append(e.FrequenciesGHz, h.FrequencyGHz)
	}
}

func worstScore(folders []*scan.Folder) ScoreRecord {
	var records []ScoreRecord
	for _, folder := range folders {
		if object := folder.Header.Object; object != instruments.OpenBeam && object != instruments.AlignmentTarget {
			records = append(records, lastScore(folder))
		}
	}
	if len(records) == 0 {
		return ScoreRecord{}
	}
	const qualified = 1 // any other verdict is worse than none, and better than a fail
	rank := func(r ScoreRecord) int {
		return cmp.Or(map[string]int{compare.Pass: -2, "": -1, compare.Fail: 2}[r.Verdict], qualified)
	}
	return slices.MaxFunc(records, func(a, b ScoreRecord) int { // a longer headline is one with a reservation
		return cmp.Or(rank(a)-rank(b), len(a.Headline)-len(b.Headline), cmp.Compare(a.UnixNS, b.UnixNS))
	})
}

// lastScore is empty for a scan that has not been compared, or whose scores cannot be read.
func lastScore(folder *scan.Folder) (record ScoreRecord) {
	if line, _ := journal.Last(folder.Path(ScoresFile)); json.Unmarshal(line, &record) != nil {
		return ScoreRecord{}
	}
	return record
}
