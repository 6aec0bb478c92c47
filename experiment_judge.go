package thzlab

import (
	"github.com/thzlab/thzlab/internal/script"
	"github.com/thzlab/thzlab/scan/influx"
)

const reportPage = "report.html"

type outcome struct{ Verdict, Report string }

func lastOutcome([]script.Call) outcome { return outcome{} }

func scorePoints(influx.Tags, string, script.Record) []influx.Point { return nil }
