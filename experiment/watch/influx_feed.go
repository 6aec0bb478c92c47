package watch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
	"github.com/thzlab/thzlab/scan/influx"
)

// runFeed is the points of all the journals in a run, as they appear.
type runFeed struct {
	dir   string
	feeds map[string]influx.Feed // by folder; an experiment's own is under ""
}

func newRunFeed(dir string) *runFeed { return &runFeed{dir, map[string]influx.Feed{}} }

func (r *runFeed) each(emit func(...influx.Point) error) error {
	// One damaged scan must not keep the others back.
	failure := r.discover()
	for _, dir := range slices.Sorted(maps.Keys(r.feeds)) {
		var refusal error
		err := r.feeds[dir](func(points ...influx.Point) error {
			refusal = emit(points...)
			return refusal
		})
		if refusal != nil {
			return refusal
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

func (r *runFeed) discover() (failure error) {
	if r.feeds[""] == nil && logbook.IsExperiment(r.dir) {
		header, err := logbook.ReadHeader(r.dir)
		if err != nil {
			return err
		}
		r.feeds[""] = experimentFeed(r.dir, header)
	}
	for _, dir := range logbook.ScanDirs(r.dir) {
		if r.feeds[dir] == nil {
			folder, err := scan.Open(dir)
			if err == nil {
				err = r.addScan(folder, 0)
			}
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}

// addScan feeds a scan's readings after a time, the calibration that gives them their power, and the scan's scores.
func (r *runFeed) addScan(folder *scan.Folder, afterNS int64) error {
	power, err := calibrate.PowerFunc(folder)
	if err != nil {
		return err
	}
	cal, err := calibrate.Of(folder)
	if err != nil {
		return err
	}
	readings, scores := influx.ScanFeed(folder, power, afterNS), scoresFeed(folder)
	r.feeds[folder.Dir] = func(emit func(...influx.Point) error) error {
		if cal != nil {
			if err := emit(calibrationPoint(cal.Summary(), cal.Simulated, folder.Header.Created.UnixNano())); err != nil {
				return err
			}
			cal = nil
		}
		if err := readings(emit); err != nil {
			return err
		}
		return scores(emit)
	}
	return nil
}

// calibrationPoint names no run, as runs share calibrations. It has the time at which the calibration was used:
// a bucket that keeps data for a month would refuse an older point, and shipping would get no further.
func calibrationPoint(c calibrate.Summary, simulated bool, unixNS int64) influx.Point {
	tags := influx.Tags{"id": c.ID, "simulated": strconv.FormatBool(simulated)}
	fields := influx.Fields{"volts_per_db": c.VoltsPerDB, "floor_db": c.FloorDB, "compression_db": c.CompressionDB, "frequency_ghz": c.FrequencyGHz}
	return influx.NewPoint("calibration", tags, fields, unixNS)
}

// resultPoints is what InfluxDB gets of a call that has returned. Scores come from the scans' folders.
func resultPoints(h logbook.Header, name string, r logbook.Record) []influx.Point {
	var cal calibrate.Summary
	var read logbook.Reading
	switch {
	case name == "calibrate" && json.Unmarshal(r.Result, &cal) == nil:
		return []influx.Point{calibrationPoint(cal, h.Simulated, r.UnixNS)}
	case name == "read" && json.Unmarshal(r.Result, &read) == nil:
		fields := influx.Fields{"x_mm": read.XMM, "y_mm": read.YMM, "volts": read.Volts, "monitor_v": read.MonitorV, "power": *cmp.Or(read.Power, new(math.NaN()))}
		return []influx.Point{influx.NewPoint("spot", influx.RunTags(h.Run, h.Simulated), fields, r.UnixNS)}
	}
	return nil
}

// experimentFeed follows an experiment's own journal: its events and results.
func experimentFeed(dir string, header logbook.Header) influx.Feed {
	follower := logbook.Follow(dir)
	tags := influx.RunTags(header.Run, header.Simulated)
	return func(emit func(...influx.Point) error) error {
		return follower.Each(func(r logbook.Record) error {
			switch r.Kind {
			case logbook.KindResult:
				return emit(resultPoints(header, follower.Pending.Name, r)...)
			case logbook.KindReplaced:
				r.Text = fmt.Sprintf("scan %d counts in place of scan %d", r.Scan, r.Replaces)
			case logbook.KindCall, logbook.KindScan, logbook.KindRedo:
				return nil
			}
			return emit(influx.Event(tags, string(r.Kind), r.Text, r.UnixNS))
		})
	}
}
