// Package grbl drives a gantry with GRBL 1.1 firmware, by that firmware's own interface documents.
//
// It moves by jogs in machine coordinates, which leave the G-code state alone and can be cancelled. It changes no stored setting.
package grbl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

// Baud is the firmware's usual speed.
const Baud = 115200

// Real-time commands, which take effect at once and get no "ok".
const (
	askStatus = "?"
	softReset = "\x18"
	cancelJog = "\x85"
)

const (
	replyTimeout = time.Second
	// Opening the port resets most boards, and their boot loader takes a second or two.
	wakeTries, wakeEvery = 16, 250 * time.Millisecond
	// homingPoll is how long a status waits for the end of a homing, during which the firmware answers nothing.
	homingPoll = 20 * time.Millisecond
	maxLines   = 200 // in answer to one command
	// leastStepsPerMM lets a stage come within the bench's tolerance of any target.
	leastStepsPerMM = 30
)

// Gantry is one controller.
type Gantry struct {
	conn     *transport.Conn
	identity string
	homing   bool
	last     [3]float64 // as reported
}

// Open waits for the firmware, and refuses one whose settings do not suit the profile on the 2 or 3 axes in use.
// It cancels a jog that is under way.
func Open(ctx context.Context, conn *transport.Conn, profile instruments.Profile, axes int) (*Gantry, error) {
	g := &Gantry{conn: conn}
	if err := g.wake(ctx); errors.Is(err, instruments.ErrLink) {
		return nil, fmt.Errorf("%w; check the port, the baud rate and that the board runs GRBL 1.1", err)
	} else if err != nil {
		return nil, err
	}
	// Replies have no checksum, and a garbled one would pass for another board or a wrong setting.
	var descriptions [2][]string
	for i := range descriptions {
		for _, command := range []string{"$I", "$$"} {
			lines, err := g.command(ctx, command)
			if err != nil {
				return nil, err
			}
			descriptions[i] = append(descriptions[i], lines...)
		}
	}
	if !slices.Equal(descriptions[0], descriptions[1]) {
		return nil, instruments.Fault(instruments.ErrLink, "garbled replies")
	}
	return g, g.accept(descriptions[0], profile, axes)
}

// wake asks until the firmware answers and is at rest. One that stays silent is homing, or locked by a limit switch, and is reset.
func (g *Gantry) wake(ctx context.Context) error {
	for try, silent := 0, 0; try < 2*wakeTries; try++ {
		request := cancelJog + askStatus
		if silent == wakeTries-4 {
			request = softReset + askStatus
		}
		if err := g.conn.Write([]byte(request)); err != nil {
			return err
		}
		state, err := g.hearState(ctx)
		switch {
		case err != nil:
			return err
		case state == "Idle" || state == "Alarm":
			return g.flush(ctx)
		case state == "":
			if silent++; silent == wakeTries {
				return transport.ErrTimeout
			}
		}
	}
	return errors.New("the controller is running, held or asleep; reset it")
}

// hearState reads up to a silence, and returns the state in the last status report, if there was one.
func (g *Gantry) hearState(ctx context.Context) (state string, err error) {
	for range maxLines {
		line, err := g.conn.Line(ctx, wakeEvery)
		if errors.Is(err, transport.ErrTimeout) {
			break
		} else if err != nil {
			return "", err
		}
		if _, report, found := strings.Cut(line, "<"); found {
			state, _, _ = strings.Cut(strings.ReplaceAll(report, ",", "|"), "|") // version 0.9 has commas, and is refused later
		}
	}
	return state, nil
}

// flush spoils and ends half a line that an earlier session may have left, as that could be half a move.
func (g *Gantry) flush(ctx context.Context) error {
	if err := g.conn.Write([]byte("#\n")); err != nil {
		return err
	}
	_, err := g.hearState(ctx)
	return err
}

// accept reads the replies to $I and $$.
func (g *Gantry) accept(lines []string, profile instruments.Profile, axes int) error {
	settings := map[string]float64{}
	for _, line := range lines {
		if version, found := strings.CutPrefix(line, "[VER:"); found {
			g.identity = "GRBL " + strings.TrimSuffix(strings.TrimSuffix(version, "]"), ":")
		}
		if name, value, found := strings.Cut(line, "="); found {
			settings[name], _ = strconv.ParseFloat(value, 64) // one that is not a number counts as 0
		}
	}
	stepsPerMM := slices.Min([]float64{settings["$100"], settings["$101"], settings["$102"]}[:axes])
	switch acceleration := slices.Max([]float64{settings["$120"], settings["$121"], settings["$122"]}[:axes]); {
	case !strings.HasPrefix(g.identity, "GRBL 1.1"):
		return errors.New("the firmware is not GRBL 1.1; update it, or use the bridge")
	case settings["$13"] != 0 || int(settings["$10"])&1 == 0:
		return errors.New("it does not report machine positions in mm; send it $10=1 and $13=0")
	case settings["$22"] != 1:
		return errors.New("its homing cycle is off, so positions would not last from one command to the next; fit home switches and send it $22=1")
	case stepsPerMM < leastStepsPerMM:
		return fmt.Errorf("it has fewer than %d steps to the mm; use finer microsteps", leastStepsPerMM)
	case acceleration > profile.AccelerationMMS2:
		return fmt.Errorf("it accelerates at %g mm/s²; set stages.acceleration_mm_s2 to that, or lower its $120 to $122", acceleration)
	}
	return nil
}

// line returns the next line, unless that says that the position is lost.
func (g *Gantry) line(ctx context.Context, timeout time.Duration) (string, error) {
	line, err := g.conn.Line(ctx, timeout)
	switch {
	case err != nil:
		return "", err
	case line == "ALARM:8" || line == "ALARM:9":
		return "", fmt.Errorf("homing failed at a switch (%s); check the switches, and that the firmware homes only the axes that you have", line)
	case strings.HasPrefix(line, "ALARM:"):
		return "", instruments.Fault(instruments.ErrPosition, fmt.Sprintf("the controller raised %+.20q, as at a limit switch", line))
	case strings.HasPrefix(line, "Grbl "):
		return "", instruments.Fault(instruments.ErrPosition, "the controller has been reset, so it is no longer homed")
	case line == "error:15":
		return "", errors.New("the move exceeds the controller's own travel; correct the stages' min_mm and max_mm, which are machine coordinates")
	case strings.HasPrefix(line, "error:"):
		return "", instruments.Fault(instruments.ErrLink, fmt.Sprintf("the controller refused a command with %+.20q", line))
	}
	return line, nil
}

// command returns the lines that come before its "ok".
func (g *Gantry) command(ctx context.Context, text string) (lines []string, err error) {
	if err := g.conn.Write([]byte(text + "\n")); err != nil {
		return nil, err
	}
	for range maxLines {
		line, err := g.line(ctx, replyTimeout)
		if err != nil || line == "ok" {
			return lines, err
		}
		lines = append(lines, line)
	}
	return nil, instruments.Fault(instruments.ErrLink, "it never stops sending")
}

// report returns the state, and notes the position.
func (g *Gantry) report(ctx context.Context) (state string, err error) {
	for g.homing {
		line, err := g.line(ctx, homingPoll)
		if errors.Is(err, transport.ErrTimeout) {
			return "Home", nil
		} else if err != nil {
			return "", err
		}
		// Messages and the echoes of start-up lines aside, what comes is the "ok", however garbled.
		g.homing = strings.ContainsAny(line[:1], "[<>")
	}
	if err := g.conn.Write([]byte(askStatus)); err != nil {
		return "", err
	}
	for range maxLines {
		line, err := g.line(ctx, replyTimeout)
		if err != nil {
			return "", err
		}
		if strings.HasPrefix(line, "<") {
			return g.parseReport(line)
		}
	}
	return "", instruments.Fault(instruments.ErrLink, "it never stops sending")
}

func (g *Gantry) parseReport(line string) (state string, err error) {
	state, position, found := strings.Cut(line[1:], "|MPos:")
	state, _, _ = strings.Cut(state, ":")
	var at [3]float64
	_, err = fmt.Sscanf(position, "%f,%f,%f", &at[0], &at[1], &at[2])
	known := slices.Contains([]string{"Idle", "Jog", "Run", "Home", "Hold", "Door", "Alarm", "Check", "Sleep"}, state)
	if !found || err != nil || !known || !strings.HasSuffix(line, ">") || !(at[0]*at[0]+at[1]*at[1]+at[2]*at[2] < 1e12) {
		return "", transport.Garbled(askStatus, line)
	}
	g.last = at
	return state, nil
}

// Axis is one of the gantry's three.
type Axis struct {
	gantry *Gantry
	index  int
}

// Axis returns x for 0, y for 1 and z for 2.
func (g *Gantry) Axis(index int) Axis { return Axis{g, index} }

func (a Axis) letter() string { return "XYZ"[a.index : a.index+1] }

// Identity names the firmware and the axis. A board has no serial number, but a name that was stored with $I= is part of this.
func (a Axis) Identity() string { return a.gantry.identity + " " + a.letter() }

// Home starts the homing cycle, which takes in all axes, unless it is under way.
func (a Axis) Home(context.Context) error {
	if a.gantry.homing {
		return nil
	}
	a.gantry.homing = true
	return a.gantry.conn.Write([]byte("$H\n"))
}

// Start begins a jog, at the controller's own acceleration.
func (a Axis) Start(ctx context.Context, move instruments.Move) error {
	_, err := a.gantry.command(ctx, fmt.Sprintf("$J=G21G90G53%s%.4fF%.2f", a.letter(), move.ToMM, 60*move.SpeedMMS))
	return err
}

// Status says that the axis is moving if any is. Only an alarm shows that it is not homed.
func (a Axis) Status(ctx context.Context) (instruments.AxisStatus, error) {
	state, err := a.gantry.report(ctx)
	moving := state == "Jog" || state == "Run" || state == "Home"
	return instruments.AxisStatus{PositionMM: a.gantry.last[a.index], Moving: moving, Homed: state != "Alarm"}, err
}

// Halt cancels a jog. Only a reset stops a homing, or stops the motors at once.
func (a Axis) Halt(abrupt bool) error {
	if abrupt || a.gantry.homing {
		a.gantry.homing = false
		return a.gantry.conn.Write([]byte(softReset))
	}
	return a.gantry.conn.Write([]byte(cancelJog))
}

var _ instruments.Axis = Axis{}
