package sim

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// sr860 gives the simulated lock-in the commands of an SR860. It has no capture buffer and no advanced filter.
type sr860 struct{ *LockIn }

// sr860Settings gives the highest code of each setting that only this family has, and the one after a reset.
var sr860Settings = map[string][2]int{
	"RTRG": {2, 0}, "REFZ": {1, 0}, "IVMD": {1, 0}, "IRNG": {4, 0}, "ADVFILT": {1, 1},
	"COFA0": {1, 0}, "COFA1": {1, 0}, "COFA2": {1, 0}, "CRAT0": {1, 0}, "CRAT1": {1, 0}, "CRAT2": {1, 0},
}

// sr860Codes maps settings onto the SR830's: its name, and the factor and the offset that give its code.
var sr860Codes = map[string]struct {
	name           string
	factor, offset float64
}{
	"RSRC": {"FMOD", -1, 1}, "SCAL": {"SENS", -1, 26}, "OFLT": {"OFLT", 1, -2}, "OFSL": {"OFSL", 1, 0}, "SYNC": {"SYNC", 1, 0},
	"FREQ": {"FREQ", 1, 0}, "PHAS": {"PHAS", 1, 0}, "HARM": {"HARM", 1, 0}, "ISRC": {"ISRC", 1, 0}, "ICPL": {"ICPL", 1, 0}, "IGND": {"IGND", 1, 0},
}

var sr860Outputs = strings.NewReplacer("X", "0", "Y", "1", "R", "2", "THETA", "3")

func (sr860) busy() time.Duration { return 0 }

// execute joins the replies to one line with semicolons.
func (s sr860) execute(line string, _ bool) [][]byte {
	s.Sync()
	var replies []string
	for command := range strings.SplitSeq(strings.ToUpper(line), ";") {
		name, arguments, _ := strings.Cut(strings.TrimSpace(command), " ")
		var r request
		r.name, r.query = strings.CutSuffix(name, "?")
		for field := range strings.SplitSeq(sr860Outputs.Replace(arguments), ",") {
			if value, err := strconv.ParseFloat(strings.TrimSpace(field), 64); err == nil {
				r.args = append(r.args, value)
			}
		}
		if reply, ok := s.perform(r); !ok {
			s.esr |= illegal
		} else if r.query {
			replies = append(replies, reply)
		}
	}
	if replies == nil {
		return nil
	}
	return [][]byte{[]byte(strings.Join(replies, ";") + "\n")}
}

func (s sr860) perform(r request) (reply string, ok bool) {
	if channel, ok := r.index(0, 0, 2); ok && (r.name == "COFA" || r.name == "CRAT") {
		r.name, r.args = r.name+strconv.Itoa(channel), r.args[1:]
	}
	own, isOwn := sr860Settings[r.name]
	shared, isShared := sr860Codes[r.name]
	switch {
	case isOwn && r.query:
		return strconv.Itoa(s.own(r.name)), true
	case isOwn:
		code, ok := r.index(0, 0, own[0])
		if ok {
			s.settings[r.name] = float64(code)
		}
		return "", ok
	case isShared && r.query:
		return strconv.FormatFloat((s.settings[shared.name]-shared.offset)/shared.factor+0, 'f', -1, 64), true // adding 0 clears the sign of -0
	case isShared:
		return "", len(r.args) == 1 && s.set(request{name: shared.name, args: []float64{r.args[0]*shared.factor + shared.offset}})
	case r.query:
		return s.answer(r)
	}
	return "", r.name == "" || (r.name == "*CLS" || r.name == "*RST") && s.act(r)
}

func (s sr860) own(name string) int {
	if code, changed := s.settings[name]; changed {
		return int(code)
	}
	return sr860Settings[name][1]
}

func (s sr860) answer(r request) (string, bool) {
	var values []string
	switch outputs := s.outputs(); r.name {
	case "*IDN":
		return "Stanford_Research_Systems,SR860," + s.serial + ",V1.51", true
	case "*ESR":
		return statusByte(&s.esr, r)
	case "LIAS":
		return strconv.Itoa(s.statusWord(outputs[2])), true
	case "OAUX":
		input, ok := r.index(0, 0, 3)
		return number(s.aux(input + 1)), ok
	case "OUTP", "SNAP":
		for n := range r.args {
			output, ok := r.index(n, 0, 3)
			if !ok {
				return "", false
			}
			values = append(values, strconv.FormatFloat(outputs[output], 'e', 10, 64))
		}
	}
	return strings.Join(values, ","), r.name == "OUTP" && len(values) == 1 || r.name == "SNAP" && (len(values) == 2 || len(values) == 3)
}

// statusWord reads and clears the latched faults, at this family's bits.
func (s sr860) statusWord(volts float64) (word int) {
	const outputBit, unlockBit, inputBit, chartBit = 0x01, 0x08, 0x10, 0x100
	peakV := []float64{1, 0.3, 0.1, 0.03, 0.01}[s.own("IRNG")]
	if s.lias&inputOverload != 0 || volts*math.Pi/(2*math.Sqrt2) > peakV { // of a square wave
		word |= inputBit
	}
	if s.lias&outputOverload != 0 {
		word |= outputBit
	}
	if s.lias&unlock != 0 {
		word |= unlockBit
	}
	s.lias = 0
	s.latch()
	return word | chartBit // a strip chart that is off its scale, which harms no reading
}
