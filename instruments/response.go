package instruments

// Response relates a detector's volts to the level of its signal. Every check of a reading goes through it.
// It sets thresholds only: results come from a calibration.
type Response struct {
	VoltsPerDB float64
	// CeilingV is the reading above which the detector counts as saturated. It is 0 if that is not known.
	CeilingV float64
}

// LevelDB is a reading in dB above the detector's floor.
func (r Response) LevelDB(volts float64) float64 { return volts / r.VoltsPerDB }

// ScatterDB is the noise of a reading in dB.
func (r Response) ScatterDB(volts, noiseV float64) float64 {
	return r.LevelDB(volts+noiseV) - r.LevelDB(volts)
}

// Saturated reports whether a reading is above the ceiling.
func (r Response) Saturated(volts float64) bool { return r.CeilingV > 0 && volts > r.CeilingV }
