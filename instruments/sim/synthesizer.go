package sim

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// Synthesizer is a SCPI signal generator for 100 kHz to 20 GHz and -110 to 25 dBm.
type Synthesizer struct {
	State   instruments.SourceState
	serial  string
	errors  []string
	changes func() // called before the output changes

	world          *World
	busyFor, ready time.Duration // after each setting; and when that is over
}

func (s *Synthesizer) busy() time.Duration { return max(s.ready-s.world.now, 0) }

func (s *Synthesizer) powerOn() {
	s.changes()
	s.State, s.errors = instruments.SourceState{FrequencyHz: 1e9, PowerDBm: -110}, nil
}

var scpiShortForms = strings.NewReplacer("SOURCE:", "", "SOUR:", "", "FREQUENCY", "FREQ", "POWER", "POW", "OUTPUT", "OUTP",
	":CW", "", ":AMPL", "", ":STATE", "", ":STAT", "", "SYSTEM", "SYST", "ERROR", "ERR")

func (s *Synthesizer) execute(line string, _ bool) (replies [][]byte) {
	for command := range strings.SplitSeq(strings.ToUpper(line), ";") {
		header, argument, _ := strings.Cut(strings.TrimSpace(command), " ")
		if reply := s.run(scpiShortForms.Replace(strings.TrimPrefix(header, ":")), strings.TrimSpace(argument)); reply != "" {
			replies = append(replies, []byte(reply+"\n"))
		}
	}
	return replies
}

func (s *Synthesizer) run(header, argument string) (reply string) {
	switch header {
	case "":
	case "*IDN?":
		return "thzlab,Synthesizer," + s.serial + ",1.0"
	case "*OPC?":
		return "1"
	case "*RST":
		s.powerOn()
	case "*CLS":
		s.errors = nil
	case "FREQ?":
		return fmt.Sprintf("%+.13E", s.State.FrequencyHz)
	case "POW?":
		return fmt.Sprintf("%+.8E", s.State.PowerDBm)
	case "OUTP?":
		return map[bool]string{false: "0", true: "1"}[s.State.On]
	case "FREQ":
		s.set(&s.State.FrequencyHz, argument, 1e5, 20e9)
	case "POW":
		s.set(&s.State.PowerDBm, argument, -110, 25)
	case "OUTP":
		s.changes()
		s.State.On = argument == "ON" || argument == "1"
	case "SYST:ERR?":
		if len(s.errors) == 0 {
			return `+0,"No error"`
		}
		reply, s.errors = s.errors[0], s.errors[1:]
	default:
		s.fail(`-113,"Undefined header"`)
	}
	return reply
}

func (s *Synthesizer) set(field *float64, argument string, low, high float64) {
	value, err := strconv.ParseFloat(argument, 64)
	if err != nil || !(value >= low && value <= high) {
		s.fail(`-222,"Data out of range"`)
		return
	}
	s.changes()
	*field, s.ready = value, s.world.now+s.busyFor
}

func (s *Synthesizer) fail(entry string) { s.errors = append(s.errors[:min(len(s.errors), 30)], entry) }
