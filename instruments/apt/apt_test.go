package apt

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/internal/wiretest"
	"github.com/thzlab/thzlab/instruments/transport"
)

// play takes lines of "> hex" from the host and "< hex" from the controller, and fails the test unless all are played.
func play(t *testing.T, script string) *transport.Conn {
	var log strings.Builder
	for line := range strings.Lines(script) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 0 {
			data, err := hex.DecodeString(strings.Join(fields[1:], ""))
			if err != nil {
				t.Fatal(err)
			}
			fmt.Fprintf(&log, "0 \"p\" %s %+q\n", fields[0], data)
		}
	}
	playback, err := transport.Replay([]byte(log.String()))
	if err != nil {
		t.Fatal(err)
	}
	port, _ := playback.Dial(t.Context(), transport.Endpoint{Port: "p"})
	t.Cleanup(func() {
		if err := playback.Done(); err != nil {
			t.Error(err)
		}
	})
	return transport.NewConn(port, Baud)
}

func info(from, model, kind string) string {
	return fmt.Sprintf("< 06 00 54 00 81 %s 81 1D 2C 04 %x %s 00 %s\n", from, fmt.Sprintf("%-8s", model), kind, strings.Repeat("00", 70))
}

func bsc20x() Generation {
	generation, _ := GenerationOf("bsc20x")
	return generation
}

// The bytes are worked out from the manual's layouts, for an NRT100 on a BSC20x.
func TestSession(t *testing.T) {
	const upload = `
		> 18 00 00 00 21 01   26 04 06 00 A1 01 01 00 0F 00 1E 00   10 02 01 01 21 01   F4 04 04 00 A1 01 01 00 00 00
		> 23 04 10 00 A1 01 01 00 02 00 02 00 00 C0 12 00 00 40 06 00 01 00   24 04 01 00 21 01
		< 25 04 10 00 81 21 01 00 02 00 02 00 00 00 00 00 00 00 00 00 01 00   # the soft limits are not kept
		> 13 04 0E 00 A1 01 01 00 00 00 00 00 04 B0 00 00 00 80 8D 06   14 04 01 00 21 01
		< 15 04 0E 00 81 21 01 00 00 00 00 00 04 B0 00 00 00 80 8D 06
		> 3A 04 06 00 A1 01 01 00 00 00 00 00   3B 04 01 00 21 01
		< 3C 04 06 00 81 21 01 00 00 00 00 00
		> 40 04 0E 00 A1 01 01 00 02 00 01 00 00 80 4F 01 00 A0 00 00   41 04 01 00 21 01
		< 42 04 0E 00 81 21 01 00 02 00 01 00 00 80 4F 01 00 A0 00 00
	`
	identify := "> 05 00 00 00 11 01\n" + info("11", "BSC203", "20")
	conn := play(t, `
		> 12 00 00 00 11 01   18 00 00 00 11 01
		< 64 04 0E 00 81      # stale
		<
		<
		`+identify+identify+`
		> 80 04 01 00 21 01
		< 81 04 0E 00 81 21 01 00 00 00 00 00 00 00 00 00 00 01 00 00
		`+upload+upload+`
		> 43 04 01 00 21 01
		> 80 04 01 00 21 01
		< 44 04 01 00 01 21   # the end of homing comes between request and reply
		< 81 04 0E 00 81 21 01 00 00 00 00 00 00 00 00 00 00 05 00 80
		> 53 04 06 00 A1 01 01 00 00 80 3E 00
		< FF 64 04 0E 00 81 21 01 00 00 80    # a stray byte, and a frame in two pieces
		< 3E 00 00 00 00 00 00 05 00 80
		> 65 04 01 02 21 01`)
	ctx, profile := t.Context(), instruments.Profile{SpeedMMS: 5, AccelerationMMS2: 10}
	controller, err := Open(ctx, conn, Options{Generation: bsc20x(), Bays: true})
	if err != nil {
		t.Fatal(err)
	}
	axis, err := controller.Axis(ctx, AxisOptions{Bay: 1, Profile: profile, HomeSpeedMMS: 1})
	if err != nil {
		t.Fatal(err)
	}
	homing := axis.Home(ctx)
	home, polling := axis.Status(ctx)
	starting := axis.Start(ctx, instruments.Move{ToMM: 10, Profile: profile})
	end, ended, listening := axis.Listen(ctx, replyTimeout)
	if err := errors.Join(homing, polling, starting, listening, axis.Halt(false)); err != nil || axis.Identity() != "BSC203 70000001 bay 1" {
		t.Errorf("%s: %v", axis.Identity(), err)
	}
	if home != (instruments.AxisStatus{Homed: true}) || !ended || end != (instruments.AxisStatus{PositionMM: 10, Homed: true}) {
		t.Errorf("homing ended with %+v, and the move with %+v", home, end)
	}
}

func TestEncoding(t *testing.T) {
	const moveRelative = 0x0448
	for want, got := range map[string][]byte{
		"10 02 01 01 22 01":                   short(enableState, channel, 1, bayZero+2),
		"43 04 01 00 22 01":                   short(moveHome, channel, 0, bayZero+2),
		"48 04 06 00 D0 01 01 00 00 E0 FC FF": long(moveRelative, singleUnit, scaled(-0.5, bsc20x().PerMM)),
	} {
		if fmt.Sprintf("% X", got) != want {
			t.Errorf("got % X, want %s", got, want)
		}
	}
}

func TestRichFaultNotice(t *testing.T) {
	conn := play(t, fmt.Sprintf("< 81 00 44 00 81 21 53 04 2B 00 %x", fmt.Sprintf("%-64s", "Motor fault\x00")))
	_, err := (&Controller{conn: conn}).receive(t.Context(), replyTimeout)
	if !errors.Is(err, instruments.ErrPosition) || !strings.Contains(err.Error(), `43, "Motor fault"`) {
		t.Errorf("got %v", err)
	}
}

// Whatever a controller sends, each call ends and none panics.
func FuzzFrames(f *testing.F) {
	for _, seed := range []string{"64040e008121010000803e000000000000050080", "640401000121", "81040e0081210100", "800000000111"} {
		data, _ := hex.DecodeString(seed)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c := &Controller{conn: wiretest.Hearing(t, string(data)), address: motherboard}
		a := &Axis{controller: c, units: bsc20x(), address: bayZero + 1}
		c.axes = []*Axis{a}
		_, _, _ = a.Listen(t.Context(), replyTimeout)
		_, _ = a.Status(t.Context())
		_ = a.upload(t.Context(), 1)
		_, _ = c.identify(t.Context())
	})
}
