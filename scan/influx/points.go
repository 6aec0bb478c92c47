package influx

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/influxdata/influxdb-client-go/v2/api/write"

	"github.com/thzlab/thzlab/scan"
)

// Point is one line of InfluxDB's line protocol.
type Point = *write.Point

// Tags are a point's tags. Empty ones are left out.
type Tags map[string]string

// Fields are a point's values. Numbers that are not finite are left out.
type Fields map[string]any

// NewPoint makes a point whose text, whatever it holds, stays within its tag or field.
func NewPoint(measurement string, tags Tags, fields Fields, unixNS int64) Point {
	point := write.NewPointWithMeasurement(measurement).SetTime(time.Unix(0, unixNS))
	for key, value := range tags {
		if value != "" {
			point.AddTag(key, tagText(value))
		}
	}
	for key, value := range fields {
		switch v := value.(type) {
		case string:
			value = strings.Map(printable, v)
		case float64:
			if math.IsNaN(v) || math.IsInf(v, 0) {
				continue
			}
		}
		point.AddField(key, value)
	}
	return point.SortTags()
}

// tagText turns backslashes round, as line protocol has no way to escape one in a tag.
func tagText(text string) string { return strings.Map(printable, strings.ReplaceAll(text, `\`, "/")) }

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

// RunTags name a run.
func RunTags(run string, simulated bool) Tags {
	return Tags{"run": run, "simulated": strconv.FormatBool(simulated)}
}

// ScanTags name a scan.
func ScanTags(h scan.Header) Tags {
	tags := RunTags(h.Run, h.Simulated)
	tags["scan"], tags["object"], tags["direction"] = strconv.Itoa(h.Number), h.Object, h.Direction
	return tags
}

// Event is a point of the measurement "event".
func Event(tags Tags, kind, text string, unixNS int64) Point {
	return NewPoint("event", tags, Fields{"text": text}, unixNS).AddTag("kind", kind).SortTags()
}
