package thzlab

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/internal/script"
	"github.com/thzlab/thzlab/scan"
	"github.com/thzlab/thzlab/scan/influx"
)

// InfluxSync is what SyncInflux did.
type InfluxSync struct {
	Host     string `json:"host"`
	Scans    int    `json:"scans"`
	Readings int    `json:"readings"` // in the journals, all of which the server now has
	Shipped  int    `json:"shipped"`  // of those, how many had to be sent
}

// SyncInflux ships what a server lacks of a run, finished or not.
func SyncInflux(ctx context.Context, run string, config influx.Config) (*InfluxSync, error) {
	folders, err := scan.List(run)
	if err != nil {
		return nil, err
	}
	shipper, err := influx.New(config)
	if err != nil {
		return nil, err
	}
	defer shipper.Close()
	result, feed := &InfluxSync{Host: shipper.Host(), Scans: len(folders)}, newRunFeed(run)
	for _, folder := range folders {
		holding, err := shipper.Holding(ctx, folder)
		if err == nil {
			err = feed.addScan(folder, holding.UntilNS)
		}
		if err == nil {
			err = shipper.Ship(ctx, feed.feeds[folder.Dir])
		}
		if err != nil {
			return nil, err
		}
		result.Readings, result.Shipped = result.Readings+holding.Readings, result.Shipped+holding.Readings-holding.Held
	}
	return result, shipper.Ship(ctx, feed.each)
}

// shipLive ships a run, which need not exist yet, until finish is called. Trouble only ever comes to warn.
func shipLive(run string, config influx.Config, warn func(string)) (finish func()) {
	if config.Host == "" {
		return func() {}
	}
	behind := func(err error) {
		warn(fmt.Sprintf("%v. The journal has it all; catch up with: thzlab influx sync %s", err, run))
	}
	shipper, err := influx.New(config)
	if err != nil {
		behind(err)
		return func() {}
	}
	finishShipping := shipper.Follow(newRunFeed(run).each, func(err error) { warn(fmt.Sprintf("%v. The run goes on, and shipping is tried again.", err)) })
	return func() {
		defer shipper.Close()
		if err := finishShipping(); err != nil {
			behind(err)
		}
	}
}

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
		err := r.feeds[dir](func(points ...influx.Point) error { refusal = emit(points...); return refusal })
		if refusal != nil {
			return refusal
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

func (r *runFeed) discover() (failure error) {
	if r.feeds[""] == nil && IsExperiment(r.dir) {
		header, err := readExperiment(r.dir)
		if err != nil {
			return err
		}
		r.feeds[""] = experimentFeed(r.dir, header)
	}
	for _, dir := range scanDirs(r.dir) {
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

// addScan feeds a scan's readings after a time, and the calibration that gives them their power.
func (r *runFeed) addScan(folder *scan.Folder, afterNS int64) error {
	power, err := calibrate.PowerFunc(folder)
	if err != nil {
		return err
	}
	cal, err := calibrate.Of(folder)
	if err != nil {
		return err
	}
	journal := influx.ScanFeed(folder, power, afterNS)
	r.feeds[folder.Dir] = func(emit func(...influx.Point) error) error {
		if cal != nil {
			if err := emit(summarizeCalibration(cal).point(strconv.FormatBool(cal.Simulated))); err != nil {
				return err
			}
			cal = nil
		}
		return journal(emit)
	}
	return nil
}

// point names no run, as runs share calibrations.
func (c calibrationValue) point(simulated string) influx.Point {
	return influx.NewPoint("calibration", influx.Tags{"id": c.ID, "simulated": simulated},
		influx.Fields{"volts_per_db": c.VoltsPerDB, "floor_db": c.FloorDB, "compression_db": c.CompressionDB, "frequency_ghz": c.FrequencyGHz}, c.Created.UnixNano())
}

// resultPoints is what InfluxDB gets of a call that has returned.
func resultPoints(tags influx.Tags, name string, r script.Record) []influx.Point {
	var cal calibrationValue
	var read readValue
	switch {
	case name == "calibrate" && json.Unmarshal(r.Result, &cal) == nil:
		return []influx.Point{cal.point(tags["simulated"])}
	case name == "read" && json.Unmarshal(r.Result, &read) == nil:
		fields := influx.Fields{"x_mm": read.XMM, "y_mm": read.YMM, "volts": read.Volts, "monitor_v": read.MonitorV, "power": valueOr(read.Power, math.NaN())}
		return []influx.Point{influx.NewPoint("spot", tags, fields, r.UnixNS)}
	}
	return scoresOf(name, r.Result).points(tags, r.UnixNS)
}

// experimentFeed follows an experiment's own journal: its events and results.
func experimentFeed(dir string, header experimentHeader) influx.Feed {
	follower := followExperiment(dir)
	tags := influx.Tags{"run": header.Run, "simulated": strconv.FormatBool(header.Simulated)}
	return func(emit func(...influx.Point) error) error {
		return follower.Each(func(r script.Record) error {
			switch r.Kind {
			case script.KindResult:
				return emit(resultPoints(tags, follower.Pending.Name, r)...)
			case script.KindReplaced:
				r.Text = fmt.Sprintf("scan %d counts in place of scan %d", r.Scan, r.Replaces)
			case script.KindCall, script.KindScan, script.KindRedo:
				return nil
			}
			return emit(influx.Event(tags, string(r.Kind), r.Text, r.UnixNS))
		})
	}
}
