package sim

import (
	"testing"
	"time"

	"github.com/thzlab/thzlab/instruments/bench"
)

// A served twin takes bytes from any client. These are the simulators that FuzzSimulators does not reach.
func FuzzOtherSimulators(f *testing.F) {
	f.Add("$I\n$$\n$H\n$J=G53G21X-5.5F600\n?\x85!~\x18$X\nG4P0.1\n")
	f.Add("*IDN?\nSNAP? 0,1,2\nOFLT 7;OFLT?\nCOFA 1,0\nOAUX? 0\nLIAS?\n")
	f.Add(`{"call":"home","axis":"x"}` + "\n" + `{"call":"move","axis":"y","to_mm":12.5,"speed_mm_s":10}` + "\n" + `{"call":"read"}` + "\n")
	f.Fuzz(func(_ *testing.T, data string) {
		for stages, lockIn := range map[string]string{bench.GRBL: bench.SR860, bench.Bridge: bench.Bridge} {
			c := bench.DefaultConfig()
			c.Stages.Driver, c.Stages.Port, c.LockIn.Driver, c.LockIn.Port, c.LockIn.ChopHz = stages, "stages", lockIn, "lockin", 1000
			r := NewRig(NewWorld(0, 1), c, Timing{}, Quirks{}, 1)
			r.LockIn.Input = Input{Volts: func(time.Duration) float64 { return 0.1 }, Aux: func(int, time.Duration) float64 { return 0 }}
			for port := range r.Lines {
				r.exchange(port, data)
			}
		}
	})
}
