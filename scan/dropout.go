package scan

// dropoutWatch stands in for a monitor: diffraction makes no edges so sharp that a bright reading is followed by none.
// If there is such an edge after all, it shows again in the same place, and is then believed.
type dropoutWatch struct {
	recentV [2]float64
	segment int             // of the last of those
	seen    map[[2]int]bool // the segments and columns that have been doubted
}

// suspects also returns the segment of the last bright reading, which the start of a drop-out may have dimmed.
func (w *dropoutWatch) suspects(record Record, voltsPerDB float64) (before int, suspect bool) {
	for _, reading := range record.Readings {
		if reading.Volts >= darkDB*voltsPerDB || max(w.recentV[0], w.recentV[1]) <= brightDB*voltsPerDB {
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
