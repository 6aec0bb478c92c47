package sim

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// lockInSettings gives the lowest value, the highest, and the one after *RST. All but three take whole numbers.
var lockInSettings = map[string][3]float64{
	"FMOD": {0, 1, 1}, "RSLP": {0, 2, 0}, "FREQ": {0.001, 102000, 1000}, "PHAS": {-360, 729.99, 0}, "HARM": {1, 19999, 1},
	"SLVL": {0.004, 5, 1}, "ISRC": {0, 3, 0}, "IGND": {0, 1, 0}, "ICPL": {0, 1, 0}, "ILIN": {0, 3, 0},
	"SENS": {0, 26, 26}, "RMOD": {0, 2, 2}, "OFLT": {0, 13, 8}, "OFSL": {0, 3, 1}, "SYNC": {0, 1, 0},
	"SRAT": {0, 14, 4}, "SEND": {0, 1, 1}, "TSTR": {0, 1, 0}, "FAST": {0, 2, 0}, "LOCL": {0, 2, 0}, "OVRM": {0, 1, 1},
	"LIAE": {0, 255, 0}, "ERRE": {0, 255, 0}, "*ESE": {0, 255, 0}, "*SRE": {0, 255, 0}, "KCLK": {0, 1, 1}, "ALRM": {0, 1, 1},
}

func (l *LockIn) reset() {
	l.settings = map[string]float64{}
	for name, limits := range lockInSettings {
		l.settings[name] = limits[2]
	}
	l.displays, l.offsets, l.buffer, l.storing = [2][2]int{}, [3][2]float64{}, [2][]float32{}, false
}

// request is one command.
type request struct {
	name  string
	query bool
	args  []float64
}

// index returns argument i if it is a whole number in a range.
func (r request) index(i, low, high int) (int, bool) {
	if i >= len(r.args) || !(r.args[i] >= float64(low) && r.args[i] <= float64(high)) || r.args[i] != math.Trunc(r.args[i]) {
		return low, false
	}
	return int(r.args[i]), true
}

func parseRequest(text string) (r request, ok bool) {
	if len(text) < 4 {
		return r, false
	}
	rest := text[4:]
	r.name = text[:4]
	if rest, r.query = strings.CutPrefix(rest, "?"); rest == "" {
		return r, true
	}
	for field := range strings.SplitSeq(rest, ",") {
		value, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return r, false
		}
		r.args = append(r.args, value)
	}
	return r, true
}

func (l *LockIn) execute(line string, gpib bool) (replies [][]byte) {
	if len(line) > 256 {
		l.esr |= inputOverflow
		return nil
	}
	l.Sync()
	for text := range strings.SplitSeq(strings.ToUpper(strings.ReplaceAll(line, " ", "")), ";") {
		r, ok := parseRequest(text)
		if !ok {
			if text != "" {
				l.esr |= illegal
			}
			continue
		}
		if gpib && l.settings["FAST"] != 0 && l.storing && r.name != "FAST" && r.name != "OUTX" {
			replies = append(replies, []byte{0x30, 0x75, 0x0A, 0x00}) // the stream gets in the way
		}
		reply, binary := l.perform(r)
		if !binary || gpib && l.quirks.TerminatedBinary {
			reply += map[bool]string{false: "\r", true: "\n"}[gpib]
		}
		if len(reply) > 1 && gpib != l.serialOut {
			replies = append(replies, []byte(reply))
		}
	}
	return replies
}

// perform returns no reply to a bad command, which shows only in *ESR?.
func (l *LockIn) perform(r request) (reply string, binary bool) {
	ok := true
	switch _, isSetting := lockInSettings[r.name]; {
	case isSetting && r.query:
		reply = l.setting(r.name)
	case isSetting:
		ok = l.set(r)
	case r.name == "DDEF" || r.name == "OEXP":
		reply, ok = l.channelSetting(r)
	case r.query && strings.HasPrefix(r.name, "TRC"):
		reply, ok = l.trace(r)
		binary = r.name != "TRCA"
	case r.query:
		reply, ok = l.answer(r)
	default:
		ok = l.act(r)
	}
	if !ok {
		l.esr |= outOfRange
		return "", false
	}
	return reply, binary
}

func (l *LockIn) setting(name string) string {
	value := l.settings[name]
	switch {
	case name == "FREQ" && l.settings["FMOD"] == 0:
		value = l.chopHz
	case name == "PHAS":
		value = math.Remainder(value, 360)
	}
	return number(value)
}

func (l *LockIn) set(r request) bool {
	limits := lockInSettings[r.name]
	_, ok := r.index(0, int(limits[0]), int(limits[1]))
	if len(r.args) == 1 && (r.name == "PHAS" || r.name == "SLVL" || r.name == "FREQ") {
		ok = r.args[0] >= limits[0] && r.args[0] <= limits[1] && (r.name != "FREQ" || l.settings["FMOD"] == 1)
	}
	if ok {
		l.settings[r.name] = r.args[0]
	}
	return ok
}

func (l *LockIn) channelSetting(r request) (string, bool) {
	if r.name == "DDEF" {
		i, ok := r.index(0, 1, 2)
		if r.query {
			return fmt.Sprintf("%d,%d", l.displays[i-1][0], l.displays[i-1][1]), ok
		}
		choice, ok2 := r.index(1, 0, 4)
		ratio, ok3 := r.index(2, 0, 2)
		if ok = ok && ok2 && ok3; ok {
			l.displays[i-1] = [2]int{choice, ratio}
		}
		return "", ok
	}
	i, ok := r.index(0, 1, 3)
	if r.query {
		return fmt.Sprintf("%.2f,%.0f", l.offsets[i-1][0], l.offsets[i-1][1]), ok
	}
	expand, ok2 := r.index(2, 0, 2)
	if ok = ok && ok2 && math.Abs(r.args[1]) <= 105; ok {
		l.offsets[i-1] = [2]float64{r.args[1], float64(expand)}
	}
	return "", ok
}

func (l *LockIn) answer(r request) (string, bool) {
	switch r.name {
	case "*IDN":
		return "Stanford_Research_Systems,SR830,s/n" + l.serial + ",ver1.07 ", true
	case "OUTX":
		return map[bool]string{true: "0", false: "1"}[l.serialOut], true
	case "SPTS":
		return strconv.Itoa(len(l.buffer[0])), true
	case "OUTP":
		i, ok := r.index(0, 1, 4)
		return number(l.outputs()[i-1]), ok
	case "OUTR":
		i, ok := r.index(0, 1, 2)
		return number(l.display(i-1, l.outputs())), ok
	case "OAUX":
		i, ok := r.index(0, 1, 4)
		return number(l.aux(i)), ok
	case "SNAP":
		return l.snap(r)
	case "LIAS":
		defer l.latch()
		return statusByte(&l.lias, r)
	case "*ESR":
		return statusByte(&l.esr, r)
	case "ERRS":
		return statusByte(new(0), r)
	case "*STB":
		return statusByte(new(map[bool]int{false: 3, true: 2}[l.storing]), r)
	}
	l.esr |= illegal
	return "", true
}

// statusByte reads and clears a whole byte, or one bit of it.
func statusByte(status *int, r request) (string, bool) {
	mask, shift := 0xFF, 0
	if len(r.args) > 0 {
		var ok bool
		if shift, ok = r.index(0, 0, 7); !ok {
			return "", false
		}
		mask = 1 << shift
	}
	value := *status & mask >> shift
	*status &^= mask
	return strconv.Itoa(value), true
}

func (l *LockIn) snap(r request) (string, bool) {
	outputs, fields := l.outputs(), make([]string, len(r.args))
	for n := range fields {
		switch i, ok := r.index(n, 1, 11); {
		case !ok:
			return "", false
		case i <= 4:
			fields[n] = number(outputs[i-1])
		case i <= 8:
			fields[n] = number(l.aux(i - 4))
		case i == 9:
			fields[n] = l.setting("FREQ")
		default:
			fields[n] = number(l.display(i-10, outputs))
		}
	}
	return strings.Join(fields, ","), len(fields) >= 2 && len(fields) <= 6
}

func (l *LockIn) trace(r request) (string, bool) {
	channel, ok := r.index(0, 1, 2)
	stored := l.buffer[channel-1]
	first, ok2 := r.index(1, 0, len(stored)-1)
	count, ok3 := r.index(2, 1, len(stored)-first)
	if !ok || !ok2 || !ok3 {
		return "", false
	}
	var data []byte
	for _, value := range stored[first : first+count] {
		switch r.name {
		case "TRCA":
			data = append(data, longExponent(fmt.Sprintf("%.6e,", value))...)
		case "TRCB":
			data = le.AppendUint32(data, math.Float32bits(value))
		case "TRCL":
			fraction, exponent := math.Frexp(float64(value))
			data = le.AppendUint16(le.AppendUint16(data, uint16(int16(fraction*(1<<15)))), uint16(max(exponent-15+124, 0)))
		default:
			return "", false
		}
	}
	return string(data), true
}

func (l *LockIn) act(r request) bool {
	switch r.name {
	case "OUTX":
		port, ok := r.index(0, 0, 1)
		l.serialOut = ok && port == 0 || !ok && l.serialOut
		return ok
	case "*RST":
		l.reset()
	case "*CLS":
		l.lias, l.esr = 0, 0
	case "STRT", "STRD":
		l.start(l.jitter)
	case "PAUS":
		l.storing = false
	case "REST":
		l.storing, l.buffer = false, [2][]float32{}
	case "TRIG":
		l.trigger()
	case "APHS":
		l.settings["PHAS"] = 176
	case "AGAN":
		volts := math.Abs(l.filter[int(l.settings["OFSL"])])
		if l.settings["OFLT"] <= 10 {
			for l.settings["SENS"] = 0; l.settings["SENS"] < 26 && l.fullScale() < volts; {
				l.settings["SENS"]++
			}
		}
	case "ARSV", "AUXV": // accepted, with nothing here for them to act on
	default:
		l.esr |= illegal
	}
	return true
}

// number writes six digits, as the instrument does.
func number(value float64) string { return longExponent(strconv.FormatFloat(value, 'g', 6, 64)) }

// longExponent pads an exponent to three digits.
func longExponent(text string) string {
	if e := strings.IndexByte(text, 'e'); e >= 0 {
		return text[:e+2] + "0" + text[e+2:]
	}
	return text
}
