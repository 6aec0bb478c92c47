package sim

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

const (
	grblStepsPerMM = 80 // a belt
	grblBootTime   = 1500 * time.Millisecond
	grblWelcome    = "\r\nGrbl 1.1h ['$' for help]\r\n"
	grblLocked     = "[MSG:'$H'|'$X' to unlock]\r\n"
)

// grbl is an Arduino with GRBL 1.1 on a gantry that homes towards its low ends. Of G-code it knows only jogs of one axis at a time.
type grbl struct {
	rig    *Rig
	line   *Line
	stages bench.Stages

	input  []byte
	awake  time.Duration // when the boot loader ends
	alarm  bool
	deaf   bool // after a limit switch, until a reset
	homing int  // axes that are not yet home
	asked  bool // for a status while homing
}

func (r *Rig) addGRBL(stages bench.Stages, timing Timing) {
	port := stages.Axes()[0]
	g := &grbl{rig: r, stages: stages, line: newLine(r.World, port.Baud, timing.LatencyMS), alarm: true}
	g.line.receive, g.line.opened = g.receive, g.powerCycle // opening the port resets the board
	r.Lines[port.Name()], r.stageController = g.line, g
}

func (g *grbl) say(text string) { g.line.send([]byte(text)) }

func (g *grbl) powerCycle() {
	for _, motor := range g.rig.Motors {
		motor.powerCycle()
		motor.CounterMM, motor.OffsetMM = -motor.zeroMM, motor.OffsetMM+motor.zeroMM
	}
	awake := g.rig.now + grblBootTime
	*g = grbl{rig: g.rig, line: g.line, stages: g.stages, alarm: true, awake: awake}
	g.rig.At(awake, func() {
		if g.awake == awake {
			g.say(grblWelcome + grblLocked)
		}
	})
}

func (g *grbl) tripped(*Motor) {
	g.stopDead()
	g.alarm, g.deaf = true, true
	g.say("ALARM:1\r\n[MSG:Reset to continue]\r\n")
}

func (g *grbl) moving() bool { return slices.ContainsFunc(g.rig.Motors, (*Motor).Moving) }

func (g *grbl) stopDead() {
	for _, motor := range g.rig.Motors {
		motor.settle()
		motor.homing = false
	}
	g.homing = 0
}

func (g *grbl) receive(data []byte) {
	const softReset, cancelJog, maxLine = 0x18, 0x85, 80
	for _, b := range data {
		switch {
		case g.rig.now < g.awake:
		case b == softReset:
			g.reset()
		case g.homing > 0:
			g.asked = g.asked || b == '?'
		case g.deaf:
		case b == '?':
			g.report()
		case b == cancelJog:
			for _, motor := range g.rig.Motors {
				motor.brake(func(bool) {})
			}
		case b == '\n' || b == '\r':
			g.say(g.execute(strings.ToUpper(string(g.input))))
			g.input = nil
		case b > ' ' && len(g.input) < maxLine:
			g.input = append(g.input, b)
		}
	}
}

func (g *grbl) reset() {
	if g.moving() {
		g.alarm = true
		g.say(map[bool]string{false: "ALARM:3\r\n", true: "ALARM:6\r\n"}[g.homing > 0])
	}
	g.stopDead()
	g.deaf, g.input = false, nil
	if g.say(grblWelcome); g.alarm {
		g.say(grblLocked)
	}
}

func (g *grbl) report() {
	state := "Idle"
	if g.alarm {
		state = "Alarm"
	} else if g.moving() {
		state = "Jog"
	}
	var at [3]float64
	for i, motor := range g.rig.Motors {
		mm, _ := motor.counter(g.rig.now)
		at[i] = math.Round((mm+motor.zeroMM)*grblStepsPerMM) / grblStepsPerMM
	}
	g.say(fmt.Sprintf("<%s|MPos:%.3f,%.3f,%.3f|FS:0,0>\r\n", state, at[0], at[1], at[2]))
}

var grblJog = regexp.MustCompile(`^\$J=G21G90G53([XYZ])(-?[\d.]+)F([\d.]+)$`)

func (g *grbl) execute(line string) (reply string) {
	const ok, notIdle, locked = "ok\r\n", "error:8\r\n", "error:9\r\n"
	switch jog := grblJog.FindStringSubmatch(line); {
	case line == "":
		return ok
	case line == "$$":
		return fmt.Sprintf("$10=1\r\n$13=0\r\n$22=1\r\n$100=%d.000\r\n$101=%[1]d.000\r\n$102=%[1]d.000\r\n$120=%.3f\r\n$121=%.3[2]f\r\n$122=%.3[2]f\r\n",
			grblStepsPerMM, math.Floor(1000*g.stages.AccelerationMMS2)/1000) + ok
	case line[0] != '$' && g.alarm:
		return locked
	case g.moving(), jog != nil && g.alarm:
		return notIdle
	case line == "$I":
		return "[VER:1.1h.20190830:" + g.rig.LockIn.serial + "]\r\n[OPT:V,15,128]\r\n" + ok
	case line == "$H":
		g.home()
		return ""
	case jog != nil && g.rig.motor(strings.ToLower(jog[1])) != nil:
		motor := g.rig.motor(strings.ToLower(jog[1]))
		toMM, _ := strconv.ParseFloat(jog[2], 64)
		feed, _ := strconv.ParseFloat(jog[3], 64)
		profile := instruments.Profile{SpeedMMS: max(feed, 1) / 60, AccelerationMMS2: g.stages.AccelerationMMS2}
		motor.goTo(math.Round(toMM*grblStepsPerMM)/grblStepsPerMM-motor.zeroMM, profile, 0, func(atSwitch bool) {
			if atSwitch {
				g.tripped(motor)
			}
		})
		return ok
	}
	return "error:1\r\n"
}

// home takes any z first, as the firmware's usual build does, and answers only when all axes are there.
func (g *grbl) home() {
	g.homing, g.asked = len(g.rig.Motors), false
	if z := g.rig.motor("z"); z != nil {
		g.seekHome(z, g.homeSideways)
	} else {
		g.homeSideways()
	}
}

func (g *grbl) homeSideways() {
	for _, motor := range g.rig.Motors[:bench.Z] {
		g.seekHome(motor, func() {
			if g.homing > 0 {
				return
			}
			if g.alarm = false; g.asked {
				g.report()
			}
			g.say("ok\r\n")
		})
	}
}

func (g *grbl) seekHome(motor *Motor, done func()) {
	motor.seekHome(instruments.Profile{SpeedMMS: g.stages.HomeSpeedMMS, AccelerationMMS2: g.stages.AccelerationMMS2}, -motor.switchMM, 0, func() {
		g.homing--
		done()
	})
}
