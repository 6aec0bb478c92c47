package transport

import (
	"bytes"
	"strings"
	"testing"
)

func TestAPortIsFollowedByItsUSBSerialNumber(t *testing.T) {
	ports := []PortInfo{{Name: "COM3", USBSerial: "70123456A"}, {Name: "COM12", USBSerial: "FT1"}}
	finder := portFinder{func() ([]PortInfo, error) { return ports, nil }, map[string]string{}}
	find := func(e Endpoint, want string) {
		t.Helper()
		got, err := finder.find(e)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%+v: got %q, want %q", e, got, want)
		}
	}
	find(Endpoint{USBSerial: "70123456"}, "COM3")
	for _, spelling := range []string{"com12", "COM12:", `\\.\COM12`} {
		find(Endpoint{Port: spelling}, "COM12")
	}
	ports = []PortInfo{{Name: "COM12", USBSerial: "70123456A"}}
	find(Endpoint{Port: "com12"}, "no port has the USB serial number FT1") // and the stages, now on COM12, get none of its bytes
	ports = append(ports, PortInfo{Name: "COM4", USBSerial: "FT1"})
	find(Endpoint{Port: "com12"}, "COM4")
	ports = append(ports, PortInfo{Name: "COM5", USBSerial: "FT1"})
	find(Endpoint{USBSerial: "FT1"}, "COM4 and COM5 share")
}

func TestPrologixEscapesAndRecordedLogsReplay(t *testing.T) {
	const log = `0.000000000 "gpib" > "++addr 8\nFREQ 1e\x1b+09\x1b\r\n"
0.000000000 "gpib" > "++read eoi\n"
0.500000000 "gpib" < "1.0\xff\n"
0.500000000 "gpib" ! "unplugged"
`
	playback, err := Replay([]byte(log))
	if err != nil {
		t.Fatal(err)
	}
	var again bytes.Buffer
	port, _ := Record(playback.Dial, playback, &again)(t.Context(), Endpoint{Port: "gpib"})
	device := (&Prologix{direct{NewConn(port, 0)}, -1}).Device(8)
	_, _ = device.Send("FREQ 1e+09\r")
	reply, _ := device.Line(t.Context(), slice)
	_, err = device.Send("*IDN?")
	if reply != "1.0\xff" || err == nil || playback.Done() != nil || again.String() != log {
		t.Errorf("got %q, %v, %v and the log\n%s", reply, err, playback.Done(), &again)
	}
	if _, err := port.Write([]byte("more")); err == nil || playback.Done() == nil {
		t.Error("a write that the log lacks passed")
	}
}

func FuzzReplay(f *testing.F) {
	f.Add([]byte(`0.1 "p" < "a\r"`))
	f.Fuzz(func(t *testing.T, log []byte) {
		if playback, err := Replay(log); err == nil {
			port, _ := playback.Dial(t.Context(), Endpoint{Port: "p"})
			if line, _ := NewConn(port, 0).Line(t.Context(), slice); strings.ContainsAny(line, "\r\n") {
				t.Errorf("got the line %q", line)
			}
		}
	})
}
