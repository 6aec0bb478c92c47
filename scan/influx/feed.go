package influx

import "github.com/thzlab/thzlab/scan"

// ScanFeed follows a scan's journal: its events, and each reading that is later than afterNS.
// The function that gives a reading's power is nil for a scan that has only volts.
func ScanFeed(folder *scan.Folder, power func(scan.Reading) float64, afterNS int64) Feed {
	follower := folder.Follow()
	f := &scanFeed{tags: ScanTags(folder.Header), power: power, afterNS: afterNS, counting: map[int][]int64{}}
	return func(emit func(...Point) error) error {
		return follower.Each(func(record scan.Record) error {
			if record.Event != nil {
				return f.event(record, emit)
			}
			return f.readings(record, emit)
		})
	}
}

type scanFeed struct {
	tags     Tags
	power    func(scan.Reading) float64
	afterNS  int64
	counting map[int][]int64 // by segment, the times of the readings that have not been voided
}

func (f *scanFeed) readings(record scan.Record, emit func(...Point) error) error {
	var points []Point
	times := f.counting[record.Segment]
	for _, r := range record.Readings {
		if times = append(times, r.UnixNS); r.UnixNS <= f.afterNS {
			continue
		}
		fields := Fields{"x_mm": r.XMM, "y_mm": r.YMM, "volts": r.Volts}
		if f.power != nil {
			fields["power"] = f.power(r)
		}
		if r.Flags != 0 {
			fields["flags"] = int(r.Flags)
		}
		points = append(points, NewPoint("reading", f.tags, fields, r.UnixNS))
	}
	if err := emit(points...); err != nil {
		return err
	}
	f.counting[record.Segment] = times
	return nil
}

// event also marks the readings that it voids. The server merges a mark into the point that has the same time and tags.
func (f *scanFeed) event(record scan.Record, emit func(...Point) error) error {
	for _, segment := range record.Voided() {
		var marks []Point
		for _, unixNS := range f.counting[segment] {
			marks = append(marks, NewPoint("reading", f.tags, Fields{"voided": true}, unixNS))
		}
		if err := emit(marks...); err != nil {
			return err
		}
		delete(f.counting, segment)
	}
	e := record.Event
	return emit(Event(f.tags, string(e.Kind), e.Text, e.UnixNS))
}
