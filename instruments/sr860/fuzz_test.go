package sr860

import (
	"math"
	"testing"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/internal/srs"
	"github.com/thzlab/thzlab/instruments/internal/wiretest"
	"github.com/thzlab/thzlab/instruments/transport"
)

// Whatever a lock-in sends, each call ends, and no reading is other than a number.
func FuzzReplies(f *testing.F) {
	f.Add("0.3,0.4,0.5\n1.0\n0\n0\n0\n")
	f.Add("Stanford_Research_Systems,SR865A,003000,v1.47\n1\n1\n")
	settings := instruments.LockInSettings{TimeConstantMS: 3, SlopeDB: 24, SensitivityV: 1, Reserve: "normal", Reference: "ttl", ChopHz: 1000, MonitorInput: 1}
	f.Fuzz(func(t *testing.T, data string) {
		hearing := func() *Dev {
			return &Dev{link: srs.Link{Messenger: transport.Direct(wiretest.Hearing(t, data))}, settings: settings}
		}
		_, _, _ = hearing().link.Identify(t.Context(), "*IDN?")
		_ = hearing().Configure(t.Context(), settings)
		_, _ = hearing().Flags(t.Context())
		if s, err := hearing().Read(t.Context()); err == nil && math.IsNaN(0*s.Volts+0*s.MonitorV) {
			t.Errorf("accepted %+v", s)
		}
	})
}
