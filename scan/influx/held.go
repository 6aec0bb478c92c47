package influx

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/thzlab/thzlab/scan"
)

// Holding is how much of a scan a server has.
type Holding struct {
	Readings int   // in the journal
	Held     int   // how many of them, from the first on, the server has
	UntilNS  int64 // the time of the last of those
}

// Holding asks the server which of a scan's readings it has. If it has a gap, or answers no Flux query
// (a token may allow only writing), none counts as held: shipping a point again does no harm.
func (s *Shipper) Holding(ctx context.Context, folder *scan.Folder) (Holding, error) {
	count, lastNS := s.countReadings(ctx, folder.Header)
	var h Holding
	err := folder.Follow().Each(func(record scan.Record) error {
		for _, r := range record.Readings {
			if h.Readings++; h.Readings == count && r.UnixNS == lastNS {
				h.Held, h.UntilNS = count, lastNS
			}
		}
		return nil
	})
	return h, err
}

func (s *Shipper) countReadings(ctx context.Context, h scan.Header) (count int, lastNS int64) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	tags := ScanTags(h)
	query := fmt.Sprintf(`from(bucket: %s) |> range(start: 1970-01-01T00:00:00Z, stop: 2200-01-01T00:00:00Z)
  |> filter(fn: (r) => r._measurement == "reading" and r._field == "volts" and r.run == %s and r.scan == %s)`,
		fluxString(s.config.Bucket), fluxString(tagText(tags["run"])), fluxString(tags["scan"]))
	first := func(query string) map[string]any {
		result, err := s.client.QueryAPI(s.config.Org).Query(ctx, query)
		if err != nil {
			return nil
		}
		defer result.Close()
		if !result.Next() {
			return nil
		}
		return result.Record().Values()
	}
	counted, _ := first(query + " |> count()")["_value"].(int64)
	if counted == 0 {
		return 0, 0
	}
	last, _ := first(query + " |> last()")["_time"].(time.Time)
	return int(counted), last.UnixNano()
}

func fluxString(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "${", `\${`).Replace(text) + `"`
}
