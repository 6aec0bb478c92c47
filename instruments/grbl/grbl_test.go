package grbl

import (
	"errors"
	"strings"
	"testing"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/internal/wiretest"
)

func hearing(t *testing.T, data string) *Gantry {
	return &Gantry{conn: wiretest.Hearing(t, data)}
}

func TestStatus(t *testing.T) {
	for reply, want := range map[string]instruments.AxisStatus{
		"<Idle|MPos:-1.000,-20.500,0.000|FS:0,0|WCO:0.000,5.000,0.000>\r\n":    {PositionMM: -20.5, Homed: true},
		"[MSG:Pgm End]\r\n<Jog|MPos:3.000,4.004,0.000|Bf:15,128|FS:500,0>\r\n": {PositionMM: 4.004, Moving: true, Homed: true},
		"<Alarm|MPos:0.000,0.000,0.000|FS:0,0|Pn:X>\r\n":                       {},
	} {
		if got, err := hearing(t, reply).Axis(1).Status(t.Context()); got != want || err != nil {
			t.Errorf("%q gave %+v, %v", reply, got, err)
		}
	}
	for reply, want := range map[string]error{
		"ALARM:1\r\n": instruments.ErrPosition, "\r\nGrbl 1.1h ['$' for help]\r\n": instruments.ErrPosition,
		"<Idle|WPos:1.000,2.000,0.000|FS:0,0>\r\n": instruments.ErrLink, "<Idle|MPos:1.000,NaN,0.000>\r\n": instruments.ErrLink, "": instruments.ErrLink,
	} {
		if _, err := hearing(t, reply).Axis(1).Status(t.Context()); !errors.Is(err, want) {
			t.Errorf("%q gave %v, want a %v", reply, err, want)
		}
	}
}

func TestUnsuitableSettingsAreRefused(t *testing.T) {
	const good = "[VER:1.1h.20190830:] $10=1 $13=0 $22=1 $100=80.000 $101=80.000 $102=80.000 $120=10.000 $121=10.000 $122=10.000"
	for _, c := range [][3]string{
		{"", "", ""}, {"1.1h", "0.9j", "not GRBL 1.1"}, {"$10=1", "$10=2", "machine positions"}, {"$13=0", "$13=1", "in mm"},
		{"$22=1", "$22=0", "homing cycle is off"}, {"$101=80", "$101=5", "finer microsteps"}, {"$121=10", "$121=500", "accelerates at 500"},
		{"$102=80", "$102=5", "finer microsteps"}, {"$122=10", "$122=50", "accelerates at 50"},
	} {
		err := new(Gantry).accept(strings.Fields(strings.Replace(good, c[0], c[1], 1)), instruments.Profile{AccelerationMMS2: 10}, 3)
		if (err == nil) != (c[2] == "") || err != nil && !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s gave %v", c[1], err)
		}
	}
}

// Whatever a board sends, each call ends and none panics.
func FuzzReplies(f *testing.F) {
	f.Add("<Idle|MPos:1,2,3>\r\nok\r\n[VER:1.1]\r\n$10=\r\nok\r\n")
	f.Fuzz(func(t *testing.T, data string) {
		_, _ = Open(t.Context(), hearing(t, data).conn, instruments.Profile{}, 2)
		axis := hearing(t, data).Axis(0)
		_ = axis.Home(t.Context())
		_, _ = axis.Status(t.Context())
	})
}
