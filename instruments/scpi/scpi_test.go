package scpi

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

// Through a Prologix adapter: the output stays off until frequency and power have read back.
const session = `
0 "p" > "\n"
0 "p" > "++savecfg 0\n++mode 1\n++auto 0\n++eoi 1\n++eos 2\n++eot_enable 0\n++read_tmo_ms 3000\n++ver\n"
0 "p" < "Prologix GPIB-USB Controller version 6.107\r\n"
0 "p" > "++addr 19\n++clr\n"
?*IDN?    Maker, Model 1, 1234, 2.0
?FREQ?    +1.0E+09
?POW?     -20
?OUTP?    1
0 "p" > "*CLS\n"
0 "p" > "OUTP OFF\n"
0 "p" > "FREQ 12345678912.345\n"
0 "p" > "POW 10.00\n"
?SYST:ERR? `

func set(t *testing.T, rest string) error {
	var log strings.Builder
	for line := range strings.Lines(session + rest) {
		if query, found := strings.CutPrefix(strings.TrimSpace(line), "?"); found {
			query, reply, _ := strings.Cut(query, " ")
			line = `0 "p" > "` + query + `\n"` + "\n" + `0 "p" > "++read eoi\n"` + "\n" + `0 "p" < "` + reply + `\n"` + "\n"
		}
		log.WriteString(line)
	}
	playback, err := transport.Replay([]byte(log.String()))
	if err != nil {
		t.Fatal(err)
	}
	port, _ := playback.Dial(t.Context(), transport.Endpoint{Port: "p"})
	adapter, err := transport.OpenPrologix(t.Context(), transport.NewConn(port, 0))
	if err != nil {
		t.Fatal(err)
	}
	d, err := Open(t.Context(), adapter.Device(19))
	if err != nil || d.Identity() != "Model 1 1234" {
		t.Fatalf("got %v, %v", d, err)
	}
	err = d.Set(t.Context(), instruments.SourceState{FrequencyHz: 12345678912.345, PowerDBm: 10, On: true})
	if err := playback.Done(); err != nil {
		t.Error(err)
	}
	return err
}

func TestSet(t *testing.T) {
	const readBack = "+0,No error\n?FREQ? 1.2345678912345E+10\n?POW? 10\n?OUTP? "
	if err := set(t, readBack+"0\n"+`0 "p" > "OUTP ON\n"`+"\n?SYST:ERR? "+readBack+"1"); err != nil {
		t.Error(err)
	}
	if err := set(t, "-222,Data out of range"); err == nil || !strings.Contains(err.Error(), "refuses") {
		t.Errorf("a refused setting gave %v", err)
	}
	if err := set(t, strings.Replace(readBack, "POW? 10", "POW? 13", 1)+"0"); err == nil || !strings.Contains(err.Error(), "reads back") {
		t.Errorf("a wrong power gave %v", err)
	}
}

// Whatever a synthesizer sends, each call ends, and no state that is not a number is accepted.
func FuzzReplies(f *testing.F) {
	f.Add([]byte("Maker,Model,1,2\n1E9\n-20\n1\n2E9\n-20\n0\n+0,No error\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		playback, _ := transport.Replay(fmt.Appendf(nil, "0 \"p\" < \"\"\n0 \"p\" < \"\"\n0 \"p\" < %+q", data))
		port, _ := playback.Dial(t.Context(), transport.Endpoint{Port: "p"})
		d, err := Open(t.Context(), transport.Direct(transport.NewConn(deaf{port}, 0)))
		if err != nil {
			return
		}
		if state, _ := d.State(t.Context()); !(math.Abs(state.FrequencyHz+state.PowerDBm) < math.Inf(1)) {
			t.Errorf("accepted %+v", state)
		}
		_ = d.Set(t.Context(), instruments.SourceState{FrequencyHz: 1e9, On: true})
	})
}

type deaf struct{ transport.Port }

func (deaf) Write(p []byte) (int, error) { return len(p), nil }
