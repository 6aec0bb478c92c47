package watch

import (
	"context"
	"fmt"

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

// SyncInflux ships what a server lacks of a run, finished or not, with the scores of each comparison that its scans have been in.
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
		if err != nil {
			return nil, err
		}
		result.Readings += holding.Readings
		result.Shipped += holding.Readings - holding.Held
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
	troubled := func(err error) { warn(fmt.Sprintf("%v. The run goes on, and so does shipping.", err)) }
	finishShipping := shipper.Follow(newRunFeed(run).each, troubled)
	return func() {
		defer shipper.Close()
		if err := finishShipping(); err != nil {
			behind(err)
		}
	}
}
