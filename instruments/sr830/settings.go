package sr830

import (
	"fmt"
	"math"
	"slices"

	"github.com/thzlab/thzlab/instruments"
)

const (
	bufferPoints = 16383
	sampleBytes  = 4
	// synchronousBelowHz is where the synchronous filter begins to act: the instrument changes range at 199.21 Hz on the way down.
	synchronousBelowHz = 199
)

// rangesV lists the full scales by SENS code.
var rangesV = []float64{2e-9, 5e-9, 1e-8, 2e-8, 5e-8, 1e-7, 2e-7, 5e-7, 1e-6, 2e-6, 5e-6, 1e-5, 2e-5, 5e-5,
	1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1}

// timeConstantsMS lists the time constants by OFLT code, as far as they are allowed above 200 Hz.
var timeConstantsMS = []float64{0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10000, 30000}

// RangesV lists the full scales.
func (*Dev) RangesV() []float64 { return slices.Clone(rangesV) }

// TimeConstantsMS lists the time constants.
func (*Dev) TimeConstantsMS() []float64 { return slices.Clone(timeConstantsMS) }

// Buffer describes the data buffer.
func (*Dev) Buffer() instruments.Buffer {
	return instruments.Buffer{Samples: bufferPoints, RatesHz: []float64{1, 2, 4, 8, 16, 32, 64, 128, 256, 512}, SampleBytes: sampleBytes}
}

// setting is a command and the reply that its query must then give.
type setting struct{ command, query, reply string }

func plain(name string, value any) setting {
	return setting{fmt.Sprint(name, " ", value), name + "?", fmt.Sprint(value)}
}

func code(table []float64, value float64) int {
	return slices.IndexFunc(table, func(v float64) bool { return math.Abs(value/v-1) < 1e-6 })
}

// Choose fails unless an SR830 has these settings. It adds the synchronous filter where that acts and there would be ripple without it.
func Choose(s instruments.LockInSettings) (instruments.LockInSettings, error) {
	s.Synchronous = false
	if _, err := encode(s); err != nil {
		return s, err
	}
	s.Synchronous = s.ChopHz < synchronousBelowHz && s.Ripple() > instruments.MaxRipple
	return s, nil
}

func onOff(on bool) int {
	if on {
		return 1
	}
	return 0
}

func encode(s instruments.LockInSettings) ([]setting, error) {
	sensitivity, timeConstant := code(rangesV, s.SensitivityV), code(timeConstantsMS, s.TimeConstantMS)
	slope := slices.Index([]int{6, 12, 18, 24}, s.SlopeDB)
	reserve := slices.Index([]string{"high", "normal", "low-noise"}, s.Reserve)
	reference := slices.Index([]string{"sine", "ttl", "internal"}, s.Reference)
	switch {
	case sensitivity < 0:
		return nil, fmt.Errorf("an SR830 has no sensitivity_v of %g; use 1, 0.5, 0.2, 0.1 and so on", s.SensitivityV)
	case timeConstant < 0:
		return nil, fmt.Errorf("an SR830 has no time_constant_ms of %g; use 1, 3, 10, 30 and so on, up to 30000", s.TimeConstantMS)
	case slope < 0:
		return nil, fmt.Errorf("an SR830 has no slope_db of %d; use 6, 12, 18 or 24", s.SlopeDB)
	case reserve < 0:
		return nil, fmt.Errorf("an SR830 has no reserve %q; use high, normal or low-noise", s.Reserve)
	case reference < 0:
		return nil, fmt.Errorf("an SR830 has no reference %q; use ttl, sine or internal", s.Reference)
	case !(s.ChopHz >= 1 && s.ChopHz <= 102000):
		return nil, fmt.Errorf("chop_hz is %g; use 1 to 102000", s.ChopHz)
	case s.MonitorInput < 0 || s.MonitorInput > 4:
		return nil, fmt.Errorf("an SR830 has no monitor_input %d; use 1 to 4, or 0 for none", s.MonitorInput)
	}
	list := []setting{plain("FMOD", 0), plain("RSLP", reference)}
	if s.Reference == "internal" {
		list = []setting{plain("FMOD", 1), plain("FREQ", s.ChopHz)}
	}
	return append(list,
		plain("HARM", 1), plain("ISRC", 0),
		plain("ICPL", 0), // AC: the detector's 2 V of DC would overload the input
		plain("ILIN", 0), plain("SYNC", onOff(s.Synchronous)),
		setting{"OEXP 1,0,0", "OEXP? 1", "0,0"}, setting{"OEXP 2,0,0", "OEXP? 2", "0,0"}, setting{"OEXP 3,0,0", "OEXP? 3", "0,0"},
		setting{"DDEF 1,1,0", "DDEF? 1", "1,0"}, // the buffer stores the display, so that shows R
		plain("SEND", 0),                        // stop when full, so that the buffer can be read as it fills
		plain("RMOD", reserve), plain("SENS", sensitivity), plain("OFSL", slope),
		plain("OFLT", timeConstant), // last, as the others can change it
	), nil
}
