package sim

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/thzlab/thzlab/instruments/bench"
)

func newTestRig(chopHz float64, volts func(time.Duration) float64) *Rig {
	c := bench.DefaultConfig()
	c.Stages.Port, c.LockIn.Port, c.LockIn.Baud = "stages", "lockin", 19200
	c.LockIn.ChopHz = chopHz
	c.Source.Synthesizer = &bench.Synthesizer{}
	c.Source.Synthesizer.Port, c.Source.Synthesizer.GPIBAddress = "gpib", new(5)
	r := NewRig(NewWorld(0, 1), c, Timing{}, Quirks{}, 1)
	r.LockIn.Input = Input{Volts: volts, Aux: func(int, time.Duration) float64 { return 0 }}
	return r
}

func (r *Rig) exchange(port, data string) string {
	r.Lines[port].Feed([]byte(data))
	r.Advance(r.now + 3*time.Second)
	return string(r.Lines[port].Collect())
}

func TestLockInByTheManual(t *testing.T) {
	r := newTestRig(1000, func(time.Duration) float64 { return 0.5 })
	for _, c := range [][2]string{
		{"*IDN?\r", ""}, // it answers on GPIB until told otherwise
		{"outx 0\r*esr?;*ESR?\n", "128\r0\r"},
		{"FMOD?;OFLT?;OFSL?;SENS?;RMOD?;SRAT?;SEND?\r", "1\r8\r1\r26\r2\r4\r1\r"},
		{"S E N S .25E2;SENS?\r", "25\r"},
		{"SENS 27;NOPE?;OFLT 14;SENS?;*ESR?\r", "25\r48\r"},
		{"OUTP? 3;SNAP? 3,4,9\r", "0.5\r0.5,176,1000\r"},
		{"OFSL 3\r", ""}, // which takes the last of the ripple out
		{"DDEF 1,1,0;SRAT 14;STRT;TRIG;TRIG;SPTS?;TRCA? 1,0,2\r", "2\r5.000000e-001,5.000000e-001,\r"},
		{"TRCB? 1,1,1;TRCL? 1,0,1\r", "\x00\x00\x00\x3f\x00\x40\x6d\x00"},
		{"TRCB? 1,1,2;*ESR? 4\r", "1\r"},
		{"*CLS;SENS 23\r", ""},
		{"SENS 26;LIAS? 2\r", "1\r"},
		{"LIAS?;ICPL 1\r", "0\r"},
		{"LIAS?\r", "1\r"},
		{strings.Repeat("SENS?;", 50) + "\r*ESR?\r", "1\r"},
	} {
		if got := r.exchange("lockin", c[0]); got != c[1] {
			t.Errorf("%.60q gave %q, want %q", c[0], got, c[1])
		}
	}
}

// The 99% points of one to four equal poles, in time constants.
func TestFilterSettling(t *testing.T) {
	for slope, want := range []float64{4.61, 6.64, 8.41, 10.05} {
		r := newTestRig(1e5, func(at time.Duration) float64 { return float64(min(at/(3*time.Second), 1)) })
		r.exchange("lockin", "FMOD 0;OFSL "+strconv.Itoa(slope)+"\r")
		r.LockIn.Sync()
		r.Advance(r.now + time.Duration(want*float64(100*time.Millisecond)))
		r.LockIn.Sync()
		if got := r.LockIn.outputs()[2]; math.Abs(got-0.99) > 0.0015 {
			t.Errorf("%d poles reach %.4f after %g time constants", slope+1, got, want)
		}
	}
}

// At 20 Hz, four poles of 3 ms pass 41% of the mixer's 40 Hz. The synchronous filter passes none.
func TestRipple(t *testing.T) {
	for synchronous, want := range []float64{0.406, 0} {
		r := newTestRig(20, func(time.Duration) float64 { return 0.5 })
		r.exchange("lockin", "FMOD 0;OFSL 3;OFLT 5;SYNC "+strconv.Itoa(synchronous)+"\r")
		worst := 0.0
		for range 250 {
			r.Advance(r.now + 100*time.Microsecond)
			r.LockIn.Sync()
			worst = max(worst, math.Abs(r.LockIn.outputs()[2]/0.5-1))
		}
		if math.Abs(worst-want) > 0.002 {
			t.Errorf("SYNC %d leaves a ripple of %.3f, want %g", synchronous, worst, want)
		}
	}
}

func TestControllerByTheManual(t *testing.T) {
	r := newTestRig(1000, func(time.Duration) float64 { return 0 })
	r.Restore([]MotorState{{}, {OffsetMM: 1}})
	for _, c := range [][2]string{
		{"\x43\x04\x01\x00\x22\x01", ""}, // disabled, and without a profile
		{"\x10\x02\x01\x01\x22\x01" + "\x23\x04\x10\x00\xA2\x01\x01\x00\x02\x00\x02\x00\x00\xC0\x12\x00\x00\x40\x06\x00\x01\x00" +
			"\x40\x04\x0E\x00\xA2\x01\x01\x00\x02\x00\x01\x00\x00\x80\x4F\x01\x00\xA0\x00\x00" +
			"\x13\x04\x0E\x00\xA2\x01\x01\x00\x00\x00\x00\x00\x04\xB0\x00\x00\x00\x80\x8D\x06" + "\x43\x04\x01\x00\x22\x01", "\x44\x04\x01\x00\x01\x22"},
		{"\x53\x04\x06\x00\xA2\x01\x01\x00\x00\x80\x3E\x00", "\x64\x04\x0E\x00\x81\x22\x01\x00\x00\x80\x3E\x00\x00\x00\x00\x00\x00\x05\x00\x80"},
		{"\x48\x04\x06\x00\xA2\x01\x01\x00\x00\xE0\xFC\xFF", "\x64\x04\x0E\x00\x81\x22\x01\x00\x00\x60\x3B\x00\x00\x00\x00\x00\x00\x05\x00\x80"},
	} {
		if got := r.exchange("stages", c[0]); got != c[1] {
			t.Errorf("% x gave % x, want % x", c[0], got, c[1])
		}
	}
	if low := r.Motors[1].CarriageMM(r.now); math.Abs(low-9.5) > 1e-9 {
		t.Errorf("the carriage is at %g mm", low)
	}
	r.exchange("stages", "\x11\x00\x00\x00\x11\x01")
	r.exchange("stages", "")
	if got := r.exchange("stages", "\x05\x00\x00\x00\x11\x01"); got != "" {
		t.Errorf("five seconds of status updates left it answering: % x", got)
	}
}

func TestBytesTakeTheirTime(t *testing.T) {
	r := newTestRig(1000, func(time.Duration) float64 { return 0 })
	r.exchange("lockin", "OUTX 0\r")
	start, reply := r.now, make([]byte, 16)
	_, _ = r.Lines["lockin"].Write([]byte("SENS?\r"))
	n, _ := r.Lines["lockin"].Read(reply, time.Second)
	if took := r.now - start; !bytes.Equal(reply[:n], []byte("26\r")) || took.Microseconds() != 4687 {
		t.Errorf("got %q after %v, want 9 bytes at 19200 baud", reply[:n], took)
	}
}

// A served twin takes bytes from any client.
func FuzzSimulators(f *testing.F) {
	f.Add("OUTX 0;SNAP?1,2;OEXP 1,5,0;DDEF 2,4,0;SRAT 13;STRT;TRCL?1,0,1\r")
	f.Add("\x10\x02\x01\x01\x21\x01\x57\x04\x01\x01\x21\x01\x65\x04\x01\x02\x21\x01")
	f.Add("++addr 5\nFREQ 1e\x1b+9;SYST:ERR?\n++read\n")
	f.Fuzz(func(_ *testing.T, data string) {
		r := newTestRig(1000, func(time.Duration) float64 { return 0.1 })
		for port := range r.Lines {
			r.exchange(port, data)
		}
	})
}
