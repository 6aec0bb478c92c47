package logbook

import (
	"github.com/thzlab/thzlab/instruments"
)

// BenchState is what a script has left set on the bench, and so what a later session has to restore.
type BenchState struct {
	LockIn       instruments.LockInSettings `json:"lockin"`
	FrequencyGHz float64                    `json:"frequency_ghz"`
	PowerDBm     *float64                   `json:"power_dbm,omitempty"`
	Mount        *Mount                     `json:"mount,omitempty"`
	Place        *instruments.Point         `json:"place,omitempty"` // in stage coordinates, if the script chose it
	// ZMM is the probe's distance from the output plane of an assembly that is mounted in the direction Facing, which is forward if empty.
	ZMM    float64 `json:"z_mm,omitempty"`
	Facing string  `json:"facing,omitempty"`
}

// Mount is an object and its stack, as a script names them.
type Mount struct {
	Object    string `json:"object"`
	Direction string `json:"direction,omitzero"`
	Model     string `json:"model,omitzero"`
}

// Reading is the result of a script's read.
type Reading struct {
	instruments.Point
	ZMM      float64  `json:"z_mm"`
	Seconds  float64  `json:"seconds"`
	Volts    float64  `json:"volts"`
	MonitorV float64  `json:"monitor_v"`
	Power    *float64 `json:"power"`
	Problem  string   `json:"problem"`
}
