package calibrate

import "time"

// Summary is what scripts and InfluxDB get of a calibration.
type Summary struct {
	ID            string    `json:"id"`
	Created       time.Time `json:"created"`
	FrequencyGHz  float64   `json:"frequency_ghz"`
	VoltsPerDB    float64   `json:"volts_per_db"`
	FloorDB       float64   `json:"floor_db"`
	CompressionDB float64   `json:"compression_db"`
}

// Summary gives the figures that describe the detector.
func (c *Calibration) Summary() Summary {
	return Summary{c.ID, c.Created, c.FrequencyGHz, c.Curve.VoltsPerDB, c.FloorDB(), c.Curve.CompressionDB}
}
