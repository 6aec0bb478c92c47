package bridge

import (
	"math"
	"testing"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/internal/wiretest"
)

// Whatever a server sends, each call ends, an error stays short, and no reading or position is other than a number.
func FuzzReplies(f *testing.F) {
	const longestError = 2000
	f.Add(`{"volts": 0.0041, "overload": true, "phase_deg": 12, "monitor_v": 1}` + "\n")
	f.Add(`{"position_mm": 12.4996, "moving": false}` + "\r\n{}\n")
	f.Add(`{"error": "why", "identity": "any text"}` + "\n")
	f.Fuzz(func(t *testing.T, data string) {
		hearing := func() *Client { return &Client{conn: wiretest.Hearing(t, data)} }
		sample, readErr := hearing().Read(t.Context())
		status, statusErr := hearing().Axis("x").Status(t.Context())
		if math.IsNaN(0*sample.Volts + 0*sample.MonitorV + 0*status.PositionMM) {
			t.Errorf("accepted %+v or %+v", sample, status)
		}
		axis := hearing().Axis("y")
		move := instruments.Move{ToMM: 1, Profile: instruments.Profile{SpeedMMS: 1, AccelerationMMS2: 1}}
		for _, err := range []error{readErr, statusErr, axis.Start(t.Context(), move), axis.Halt(true)} {
			if err != nil && len(err.Error()) > longestError {
				t.Errorf("the error has %d bytes", len(err.Error()))
			}
		}
	})
}
