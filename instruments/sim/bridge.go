package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

// bridgeBaud stands in for a socket on the same computer.
const bridgeBaud = 1e8

// bridgeServer is a user's server round the rig's stages and lock-in. It replies to a move or a homing at once.
type bridgeServer struct {
	rig    *Rig
	config bench.Config
}

// addBridge starts the server on a port, unless it is there.
func (r *Rig) addBridge(name string, config bench.Config, timing Timing) *Line {
	if r.Lines[name] == nil {
		r.Lines[name] = newLine(r.World, bridgeBaud, timing.LatencyMS)
		r.Lines[name].checked = true
		attachSerial(r.Lines[name], bridgeServer{r, config})
	}
	return r.Lines[name]
}

// setUpAsStated stands in for the server's own code, which sets the filter that the config states.
func (l *LockIn) setUpAsStated(stated instruments.LockInSettings) {
	l.settings["FMOD"], l.settings["SYNC"], l.settings["OFSL"] = 0, 1, float64(stated.Poles()-1)
	l.settings["OFLT"] = max(math.Round(2*math.Log10(stated.TimeConstantMS*100)), 0)
	l.rangeless = true
}

func (bridgeServer) busy() time.Duration { return 0 }

func (bridgeServer) tripped(*Motor) {}

func (s bridgeServer) powerCycle() {
	for _, motor := range s.rig.Motors {
		motor.powerCycle()
	}
}

func (s bridgeServer) execute(line string, _ bool) [][]byte {
	var request struct {
		Call     string  `json:"call"`
		Axis     string  `json:"axis"`
		ToMM     float64 `json:"to_mm"`
		SpeedMMS float64 `json:"speed_mm_s"`
	}
	if line == "" {
		return nil
	}
	reply, err := map[string]any{}, json.Unmarshal([]byte(line), &request)
	motor := s.rig.motor(request.Axis)
	stages := s.config.Stages
	switch {
	case err != nil:
	case request.Call == "identify":
		reply["identity"] = "simulated, s/n" + s.rig.LockIn.serial
	case request.Call == "read":
		err = s.read(reply)
	case motor == nil:
		err = fmt.Errorf("no axis %q", request.Axis)
	case request.Call == "status":
		mm, _ := motor.counter(s.rig.now)
		reply["position_mm"], reply["moving"] = math.Round((mm+motor.zeroMM)*2500)/2500-0.0004, motor.moving // to an encoder's count, and one off
	case request.Call == "halt":
		motor.homing = false
		motor.brake(func(bool) {})
	case request.Call == "home":
		motor.seekHome(instruments.Profile{SpeedMMS: stages.HomeSpeedMMS, AccelerationMMS2: stages.AccelerationMMS2}, -motor.switchMM, 0, func() {})
	case request.Call == "move" && request.SpeedMMS > 0:
		motor.homing = false
		motor.goTo(request.ToMM-motor.zeroMM, instruments.Profile{SpeedMMS: request.SpeedMMS, AccelerationMMS2: stages.AccelerationMMS2}, 0, func(bool) {})
	default:
		err = fmt.Errorf("no such call: %.80s", line)
	}
	if err != nil {
		reply = map[string]any{"error": err.Error()}
	}
	text, _ := json.Marshal(reply) // of finite numbers and text
	return [][]byte{append(text, '\n')}
}

func (s bridgeServer) read(reply map[string]any) error {
	l := s.rig.LockIn
	l.Sync()
	latched := l.lias
	l.lias = 0
	l.latch()
	if latched&unlock != 0 {
		return errors.New("the reference is unlocked")
	}
	outputs := l.outputs()
	reply["volts"], reply["phase_deg"], reply["overload"] = outputs[2], outputs[3], latched&inputOverload != 0
	if input := s.config.LockIn.MonitorInput; input != 0 {
		reply["monitor_v"] = l.aux(input)
	}
	return nil
}
