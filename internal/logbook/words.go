package logbook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// Words says what a call does, for someone who has not read the script.
func (c Call) Words() string {
	var a struct {
		Mount
		Text, Name   string
		ZMM          float64 `json:"z_mm"`
		Seconds      float64
		FrequencyGHz float64 `json:"frequency_ghz"`
	}
	_ = json.Unmarshal(c.Args, &a) // without its arguments, the words are only vaguer
	subject := strings.TrimSuffix(filepath.Base(a.Object)+", "+a.Direction, ", ")
	switch c.Name {
	case "scan":
		if a.ZMM != 0 {
			subject += fmt.Sprintf(", at z = %g mm", a.ZMM)
		}
		return "Scan " + subject
	case "mount":
		return "Mount " + subject
	case "find_axis":
		return "Find the " + cmp.Or(a.Direction, instruments.Forward) + " axis"
	case "wait":
		return "Wait " + instruments.Seconds(a.Seconds).Round(time.Second/10).String()
	case "prompt":
		return "Ask: " + a.Text
	case "plot":
		return "Plot " + a.Name
	case "export":
		return "Export " + a.Name
	case "set_source":
		if a.FrequencyGHz != 0 {
			return fmt.Sprintf("Set the source to %g GHz", a.FrequencyGHz)
		}
	}
	return cmp.Or(plainWords[c.Name], c.Name)
}

var plainWords = map[string]string{
	"home": "Home the stages", "move": "Move the probe", "read": "Take a reading", "now": "Look at the clock",
	"set_lockin": "Set the lock-in", "set_source": "Set the source", "wait_steady": "Wait for the source to steady",
	"calibrate": "Calibrate the detector", "compare": "Compare with the simulation", "diagnose": "Look for assembly errors",
	"report": "Write the report", "measure": "Measure a scan", "note": "Make a note",
	"pixels": "Read a scan's pixels", "simulate": "Simulate a scan", "focus": "Find the focus",
}
