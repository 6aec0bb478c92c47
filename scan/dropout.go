package scan

import (
	"errors"

	"github.com/thzlab/thzlab/instruments"
)

// sourceFault fails if the source was out, or may have been, during some readings.
func (r *run) sourceFault(record Record) error {
	if r.LockIn.MonitorInput != 0 {
		return r.bench.Config().LockIn.MonitorFault(record.Readings[0].MonitorV, r.monitorV)
	}
	before, suspect := r.dropout.suspects(record, r.response)
	if !suspect {
		return nil
	}
	r.mustCheck = true
	if r.rows[before].next > 0 {
		if err := r.doubt([]int{before}, "the source may have begun to drop out"); err != nil {
			return err
		}
	}
	return instruments.Fault(instruments.ErrSignal, "the signal fell to the floor at once, so the source may have dropped out")
}

// refuseDarkness keeps a source that was off from passing for a stack that blocks everything.
// If the open beam vouches for the source before and after, an image that is dark twice is believed.
func (r *run) refuseDarkness() error {
	if r.LockIn.MonitorInput != 0 || r.levelDB(r.rows[r.brightest()].peakV) > darkImageDB {
		return nil
	}
	if r.OpenBeam && r.wasDark {
		return r.event(Event{Kind: EventWarning, Text: "the whole image is at the detector's floor"})
	}
	if err := r.doubt(r.measured(false), "nothing shows that the source was on"); err != nil {
		return err
	}
	if r.wasDark = true; r.OpenBeam {
		return instruments.Fault(instruments.ErrSignal, "the whole image is at the floor, so the source may have been off")
	}
	return errors.New("the whole image is at the floor, so the source may be off (if it is on, check receiver.response, or leave out scan.open_beam)")
}

// dropoutWatch stands in for a monitor: diffraction makes no edges so sharp that a bright reading is followed by none.
// If there is such an edge after all, it shows again in the same place, and is then believed.
type dropoutWatch struct {
	recentV [2]float64
	segment int             // of the last of those
	seen    map[[2]int]bool // the segments and columns that have been doubted
}

// suspects also returns the segment of the last bright reading, which the start of a drop-out may have dimmed.
func (w *dropoutWatch) suspects(record Record, response instruments.Response) (before int, suspect bool) {
	for _, reading := range record.Readings {
		if response.LevelDB(reading.Volts) >= darkDB || response.LevelDB(max(w.recentV[0], w.recentV[1])) <= brightDB {
			w.recentV, w.segment = [2]float64{reading.Volts, w.recentV[0]}, record.Segment
			continue
		}
		w.recentV = [2]float64{}
		if w.seen[[2]int{record.Segment, reading.Column}] {
			continue
		}
		if w.seen == nil {
			w.seen = map[[2]int]bool{}
		}
		for column := reading.Column - 1; column <= reading.Column+1; column++ {
			w.seen[[2]int{record.Segment, column}] = true
		}
		return w.segment, true
	}
	return 0, false
}
