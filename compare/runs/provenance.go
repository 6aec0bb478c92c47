package runs

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/scan"
)

// provenanceHeadings go with the rows of provenanceOf. Each has one fact, so that the report can state once what all scans share.
var provenanceHeadings = []string{"folder", "scan", "object", "direction", "taken (UTC)", "ID", "raster", "source", "frequency", "attenuation",
	"time constant", "drift reference", "origin", "faults", "probe", "calibration", "program"}

func provenanceOf(dir string, m *calibrate.Measurement, probe design.Probe, calibrationID string) []string {
	h := m.Header
	dir = safefile.Absolute(dir) // which still means something when the report has been passed on
	var how []string
	if h.Import != nil {
		how = []string{describeRaster(m), fmt.Sprintf("imported from %s: %s", h.Import.Source, h.Import.Note), "", "", "", "", "", ""}
	} else {
		how = []string{fmt.Sprintf("%s scan of %s", h.Plan.Mode, describeRaster(m)), fmt.Sprintf("bench %s (%s)", h.Bench, h.Instruments.LockIn),
			fmt.Sprintf("%g GHz", h.FrequencyGHz), fmt.Sprintf("%g dB", h.AttenuationDB), fmt.Sprintf("%g ms", h.LockIn.TimeConstantMS),
			m.Drift, h.FrameSource, fmt.Sprint(m.Status.Faults)}
	}
	return slices.Concat([]string{filepath.Dir(dir), filepath.Base(dir), h.Object, h.Direction, h.Created.UTC().Format(time.DateTime), h.ID},
		how, []string{describeProbe(probe), calibrationID, h.Program})
}

func describeRaster(m *calibrate.Measurement) string {
	if len(m.Patches) == 1 {
		return fmt.Sprintf("%d x %d points", len(m.XMM), len(m.YMM))
	}
	points := 0
	for _, patch := range m.Patches {
		points += len(patch.XMM) * len(patch.YMM)
	}
	return fmt.Sprintf("%d points in %d patches", points, len(m.Patches))
}

func describeProbe(p design.Probe) string {
	if p.Kind == "" || p.Kind == design.ProbePoint {
		return design.ProbePoint
	}
	return fmt.Sprintf("%s, %g mm", p.Kind, p.SizeMM)
}

// identity is what a report says first about its scans. Each list holds a value once.
type identity struct {
	runs, samples, notes []string
	times                []time.Time
	imported             bool
}

func (id *identity) add(folder *scan.Folder) {
	run := safefile.Absolute(folder.Dir)
	if scan.Number(run) > 0 {
		run = filepath.Dir(run)
	}
	label := LabelOf(folder.Dir)
	for list, value := range map[*[]string]string{&id.runs: filepath.Base(run), &id.samples: label.Sample, &id.notes: label.Note} {
		if value != "" && !slices.Contains(*list, value) {
			*list = append(*list, value)
		}
	}
	id.times, id.imported = append(id.times, folder.Header.Created.UTC()), id.imported || folder.Header.Import != nil
}

func (id *identity) date() string {
	const layout = "2 January 2006, 15:04"
	first, last := slices.MinFunc(id.times, time.Time.Compare).Format(layout), slices.MaxFunc(id.times, time.Time.Compare).Format(layout)
	date := strings.Join(slices.Compact([]string{first, last}), " to ") + " UTC"
	if id.imported {
		date += " (for an imported scan, the date of its import)"
	}
	return date
}

// firstFew keeps a list short enough for the report's first box.
func firstFew(items []string) string {
	const most = 4
	if len(items) > most {
		return fmt.Sprintf("%s; and %d more", strings.Join(items[:most-1], "; "), len(items)-most+1)
	}
	return strings.Join(items, "; ")
}
