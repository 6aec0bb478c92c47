package sr830

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/internal/srs"
	"github.com/thzlab/thzlab/instruments/internal/wiretest"
	"github.com/thzlab/thzlab/instruments/transport"
)

// play takes exchanges that start with > from the host or < from the lock-in, and fails the test unless all are played.
func play(t *testing.T, exchanges ...string) *Dev {
	var log strings.Builder
	for _, exchange := range exchanges {
		fmt.Fprintf(&log, "0 \"p\" %s %+q\n", exchange[:1], exchange[1:])
	}
	playback, _ := transport.Replay([]byte(log.String()))
	port, _ := playback.Dial(t.Context(), transport.Endpoint{Port: "p"})
	t.Cleanup(func() {
		if err := playback.Done(); err != nil {
			t.Error(err)
		}
	})
	return &Dev{link: srs.Link{Messenger: transport.Direct(transport.NewConn(port, 19200))}, settings: settings}
}

var settings = instruments.LockInSettings{TimeConstantMS: 3, SlopeDB: 24, SensitivityV: 1, Reserve: "normal", Reference: "ttl", ChopHz: 1000}

func greeting(identity string) []string {
	return []string{">OUTX 0;FAST 0;PAUS\n", ">\n", ">OUTX 0;FAST 0;PAUS;*IDN?\n", "<0.25\r", "<" + identity + "\r", ">*IDN?\n", "<" + identity + "\r"}
}

func TestOpen(t *testing.T) {
	d, err := Open(t.Context(), play(t, greeting("Stanford_Research_Systems,SR830,s/n00111,ver1.000")...).link.Messenger)
	if err != nil || d.Identity() != "SR830 s/n00111" {
		t.Fatalf("got %v, %v", d, err)
	}
	_, err = Open(t.Context(), play(t, greeting("Stanford_Research_Systems,SR865A,003000,v1.47")...).link.Messenger)
	if err == nil || !strings.Contains(err.Error(), `"SR865A", whose commands differ`) {
		t.Errorf("got %v", err)
	}
	_, err = Open(t.Context(), play(t, greeting("")[:3]...).link.Messenger)
	for _, part := range []string{"no reply to *IDN?", "port", "baud rate", "cable"} {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("silence gave %v, want %q in it", err, part)
		}
	}
}

func TestConfigure(t *testing.T) {
	exchanges := []string{">*CLS\n"}
	for _, s := range []string{"FMOD 0", "RSLP 1", "HARM 1", "ISRC 0", "ICPL 0", "ILIN 0", "SYNC 0"} {
		exchanges = append(exchanges, ">"+s+";"+s[:4]+"?\n", "<"+s[5:]+"\r")
	}
	d := play(t, append(exchanges,
		">OEXP 1,0,0;OEXP? 1\n", "<0.00,0\r", ">OEXP 2,0,0;OEXP? 2\n", "<0.00,0\r", ">OEXP 3,0,0;OEXP? 3\n", "<0.00,0\r",
		">DDEF 1,1,0;DDEF? 1\n", "<1,0\r", ">SEND 0;SEND?\n", "<0\r", ">RMOD 1;RMOD?\n", "<1\r",
		">SENS 26;SENS?\n", "<26\r", ">OFSL 3;OFSL?\n", "<3\r", ">OFLT 5;OFLT?\n", "<5\r",
		// Only what changes is sent again, and the time constant, which the instrument may then raise by itself.
		">SENS 18;SENS?\n", "<18\r", ">OFLT 5;OFLT?\n", "<6\r", ">OFLT 5;OFLT?\n", "<6\r")...)
	if err := errors.Join(d.Configure(t.Context(), settings), d.Configure(t.Context(), settings)); err != nil {
		t.Fatal(err)
	}
	changed := settings
	changed.SensitivityV = 2e-3
	if err := d.Configure(t.Context(), changed); err == nil || !strings.Contains(err.Error(), "OFLT 5 reads back as [6]") {
		t.Errorf("got %v", err)
	}
}

func TestRead(t *testing.T) {
	const again = ">SNAP?1,2,3;LIAS?\n"
	for _, c := range []struct {
		pieces []string
		want   instruments.Sample
		fails  bool
	}{
		{[]string{"<-1.01026,-4.17234e-007,1.01026\r0\r"}, instruments.Sample{Volts: 1.01026, RangeV: 1, PhaseDeg: new(-180.0)}, false},
		{[]string{"<0.3,0.", "<4,0", "<.5\r", "<12\r"},
			instruments.Sample{Volts: 0.5, PhaseDeg: new(53.13), RangeV: 1, Flags: instruments.Overload | instruments.Unlocked}, false},
		{[]string{"<0.3,0.4,0.7\r0\r", again, "<0.3,0.4,0.5\r0\r"}, instruments.Sample{Volts: 0.5, PhaseDeg: new(53.13), RangeV: 1}, false},
		{[]string{"<0.3,0.4,0.51\r0\r", again, "<0.3,0.4,0.91\r0\r", again, "<0.3,0.4,0.49\r0\r"},
			instruments.Sample{Volts: 0.51, PhaseDeg: new(53.13), RangeV: 1}, false},
		{[]string{"<0.3,NaN,0.5\r"}, instruments.Sample{}, true},
		{[]string{"<0.3,0.4,0.5"}, instruments.Sample{}, true},
	} {
		got, err := play(t, append([]string{">SNAP?1,2,3;LIAS?\n"}, c.pieces...)...).Read(t.Context())
		if c.fails != errors.Is(err, instruments.ErrLink) || !c.fails && !reflect.DeepEqual(got, c.want) {
			t.Errorf("%q gave %+v, %v", c.pieces, got, err)
		}
	}
}

// Binary data holds CR, LF, XON and XOFF, and has no terminator: it is read by count, with no wait for more.
func TestBuffer(t *testing.T) {
	d := play(t, ">REST;SRAT 12;TSTR 0;SPTS?\n", "<0\r", ">STRT\n",
		">SPTS?\n", "<1\r", ">TRCB?1,0,1\n", "<\x00\x00\x00\x3f",
		">PAUS;SPTS?\n", "<3\r", ">TRCB?1,1,2\n", "<\r\n\x11\x3e\x13", "<\x00\x80\x3f")
	err := d.Arm(t.Context(), 256, false)
	wire, _ := d.StartBuffer(t.Context())
	volts, _ := d.Fetch(t.Context(), nil, false)
	volts, _ = d.Fetch(t.Context(), volts, true)
	want := []float64{0.5, float64(math.Float32frombits(0x3e110a0d)), float64(math.Float32frombits(0x3f800013))}
	if err != nil || !slices.Equal(volts, want) || wire.Microseconds() != 2604 {
		t.Errorf("got %v after %v, %v; want %v", volts, wire, err, want)
	}
}

func FuzzReplies(f *testing.F) {
	f.Add([]byte("0.3,0.4,0.5\r0\r0\r0\r1\r\x00\x00\x00\x3f"))
	f.Add([]byte("Stanford_Research_Systems,SR830,s/n1,ver1\r"))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := &Dev{link: srs.Link{Messenger: transport.Direct(wiretest.Hearing(t, string(data)))}, settings: settings}
		sample, _ := d.Read(t.Context())
		_, _ = d.Flags(t.Context())
		volts, _ := d.Fetch(t.Context(), nil, true)
		for _, v := range append(volts, sample.Volts) {
			if math.IsNaN(v) || math.IsInf(v, 0) {
				t.Errorf("accepted %v", v)
			}
		}
	})
}
