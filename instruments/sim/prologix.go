package sim

import (
	"fmt"
	"strconv"
	"strings"
)

// prologix is a GPIB adapter with the instruments on its bus.
type prologix struct {
	line     *Line
	padded   bool
	devices  map[int]textDevice
	waiting  map[int][][]byte // replies that nobody has read, by address
	settings map[string]int

	command          []byte
	escaped, literal bool // the last byte was ESC; the line began with an escaped byte
}

// newPrologix starts as another program may have left it: reading after every write, and marking the end of each reply.
func newPrologix(line *Line, quirks Quirks) *prologix {
	p := &prologix{line: line, padded: quirks.PaddedReplies, devices: map[int]textDevice{}, waiting: map[int][][]byte{}, settings: map[string]int{
		"mode": 1, "addr": 5, "auto": 1, "eoi": 1, "eos": 0, "eot_enable": 1, "eot_char": '\n', "read_tmo_ms": 500, "savecfg": 1,
	}}
	line.receive = p.receive
	return p
}

func (p *prologix) receive(data []byte) {
	const escape = 27
	for _, b := range data {
		switch {
		case p.escaped:
			p.literal = p.literal || len(p.command) == 0
			p.command, p.escaped = append(p.command, b), false
		case b == escape:
			p.escaped = true
		case b == '\r' || b == '\n':
			p.execute(string(p.command))
			p.command, p.literal = p.command[:0], false
		case b != '+' || len(p.command) == 0 || string(p.command) == "+": // an unescaped + in data is dropped
			p.command = append(p.command[:min(len(p.command), 4096)], b)
		}
	}
}

func (p *prologix) execute(line string) {
	address := p.settings["addr"]
	command, forAdapter := strings.CutPrefix(line, "++")
	if !forAdapter || p.literal {
		if device := p.devices[address]; device != nil && line != "" && p.settings["mode"] == 1 {
			p.waiting[address] = append(p.waiting[address], device.execute(line, true)...)
			if p.settings["auto"] == 1 {
				p.read(address)
			}
		}
		return
	}
	name, argument, _ := strings.Cut(command, " ")
	current, isSetting := p.settings[name]
	switch value, err := strconv.Atoi(strings.TrimSpace(argument)); {
	case isSetting && err == nil:
		p.settings[name] = value
	case isSetting:
		p.send(fmt.Appendf(nil, "%d\r\n", current))
	case name == "read":
		p.read(address)
	case name == "clr":
		p.waiting[address] = nil
	case name == "ver":
		p.send([]byte("Prologix GPIB-USB Controller version 6.107\r\n"))
	case name != "ifc" && name != "loc" && name != "llo":
		p.send([]byte("Unrecognized command\r\n"))
	}
}

func (p *prologix) read(address int) {
	if len(p.waiting[address]) == 0 {
		return
	}
	busy := p.devices[address].busy()
	if busy > milliseconds(float64(p.settings["read_tmo_ms"])) {
		return
	}
	p.line.holdBack = max(p.line.holdBack, busy)
	reply := p.waiting[address][0]
	p.waiting[address] = p.waiting[address][1:]
	if p.settings["eot_enable"] == 1 {
		reply = append(reply, byte(p.settings["eot_char"]))
	}
	p.send(reply)
}

func (p *prologix) send(reply []byte) {
	if p.padded {
		reply = append([]byte{0}, reply...)
	}
	p.line.send(reply)
}
