package instruments

import (
	"context"
	"fmt"
	"math"
	"time"
)

// Axis is one linear stage. Positions are mm from its home. A driver only passes commands on:
// the bench checks each move beforehand, and watches moves and homings through Status.
type Axis interface {
	Identity() string
	// Home sets off for the reference switch. It need not wait for the stage to get there.
	Home(ctx context.Context) error
	// Start begins a move, no faster than its profile. It need not wait for the end.
	Start(ctx context.Context, move Move) error
	Status(ctx context.Context) (AxisStatus, error)
	// Halt stops the stage: by braking or, if abrupt, at once, even though steps are lost. It has to work after a cancellation.
	Halt(abrupt bool) error
}

// Announcer is an Axis whose controller says when a move has ended, which saves polling.
type Announcer interface {
	// Listen waits no longer than the timeout for that message. The status is valid if it came.
	Listen(ctx context.Context, timeout time.Duration) (status AxisStatus, ended bool, err error)
}

// SlowHomer is an Axis that homes towards its low end, and can do so at a given speed. The time that this takes
// shows whether it has lost steps.
type SlowHomer interface {
	// HomeAt is Home at that speed. It returns as soon as the command has been sent.
	HomeAt(ctx context.Context, speedMMS float64) error
	// HomeOffsetMM is the distance from the switch to position 0.
	HomeOffsetMM() float64
}

// AxisStatus is what a controller believes; without an encoder, a stall does not show in it.
type AxisStatus struct {
	PositionMM float64 `json:"position_mm"`
	Moving     bool    `json:"moving"` // or homing
	Homed      bool    `json:"homed"`
	AtLimit    bool    `json:"at_limit"`
}

// Point is a place in a plane.
type Point struct {
	XMM float64 `json:"x_mm" toml:"x_mm"`
	YMM float64 `json:"y_mm" toml:"y_mm"`
}

// MaxZMM is the furthest that the probe may be from the design's output plane.
const MaxZMM = 1000

// CheckZ refuses an impossible z. That is the probe's distance from the design's output plane, and is positive further from the source.
func CheckZ(zMM float64) error {
	if !(math.Abs(zMM) <= MaxZMM) {
		return fmt.Errorf("z is %g mm; give a distance from the design's output plane of -%d to %[2]d mm", zMM, MaxZMM)
	}
	return nil
}

// Profile limits a move.
type Profile struct {
	SpeedMMS         float64 `json:"speed_mm_s" toml:"speed_mm_s"`
	AccelerationMMS2 float64 `json:"acceleration_mm_s2" toml:"acceleration_mm_s2"`
}

// Move is a trapezoidal move from rest to rest.
type Move struct {
	FromMM float64 `json:"from_mm"`
	ToMM   float64 `json:"to_mm"`
	Profile
}

// RampSeconds is the time spent accelerating.
func (m Move) RampSeconds() float64 {
	return min(m.SpeedMMS/m.AccelerationMMS2, math.Sqrt(math.Abs(m.ToMM-m.FromMM)/m.AccelerationMMS2))
}

// Seconds is the move's duration.
func (m Move) Seconds() float64 {
	ramp := m.RampSeconds()
	if ramp == 0 {
		return 0
	}
	return ramp + math.Abs(m.ToMM-m.FromMM)/(ramp*m.AccelerationMMS2)
}

// At returns the position and the signed velocity at t seconds from the start.
func (m Move) At(t float64) (positionMM, velocityMMS float64) {
	ramp, left := m.RampSeconds(), m.Seconds()-t
	a := math.Copysign(m.AccelerationMMS2, m.ToMM-m.FromMM)
	switch {
	case t <= 0:
		return m.FromMM, 0
	case left <= 0:
		return m.ToMM, 0
	case t < ramp:
		return m.FromMM + a*t*t/2, a * t
	case left < ramp:
		return m.ToMM - a*left*left/2, a * left
	default:
		return m.FromMM + a*ramp*(t-ramp/2), a * ramp
	}
}

// SecondsTo is the time at which the move passes a position: the inverse of At.
func (m Move) SecondsTo(positionMM float64) float64 {
	length, ramp := math.Abs(m.ToMM-m.FromMM), m.RampSeconds()
	done := min(max((positionMM-m.FromMM)*math.Copysign(1, m.ToMM-m.FromMM), 0), length)
	switch rampMM := m.AccelerationMMS2 * ramp * ramp / 2; {
	case done <= rampMM:
		return math.Sqrt(2 * done / m.AccelerationMMS2)
	case length-done <= rampMM:
		return m.Seconds() - math.Sqrt(2*(length-done)/m.AccelerationMMS2)
	default:
		return ramp/2 + done/(m.AccelerationMMS2*ramp)
	}
}

// Frame places the design's coordinates on the stages: mirror, then rotate, then shift to the origin.
type Frame struct {
	XMM         float64 `json:"x_mm" toml:"x_mm"` // stage position of the optical axis
	YMM         float64 `json:"y_mm" toml:"y_mm"`
	MirrorX     bool    `json:"mirror_x" toml:"mirror_x"`
	MirrorY     bool    `json:"mirror_y" toml:"mirror_y"`
	RotationDeg float64 `json:"rotation_deg" toml:"rotation_deg"` // turns stage x towards stage y
}

// ToStage converts design coordinates to stage coordinates.
func (f Frame) ToStage(p Point) Point {
	p = f.mirror(p)
	sin, cos := math.Sincos(f.RotationDeg * math.Pi / 180)
	return Point{f.XMM + cos*p.XMM - sin*p.YMM, f.YMM + sin*p.XMM + cos*p.YMM}
}

// ToDesign is the inverse of ToStage.
func (f Frame) ToDesign(p Point) Point {
	x, y := p.XMM-f.XMM, p.YMM-f.YMM
	sin, cos := math.Sincos(f.RotationDeg * math.Pi / 180)
	return f.mirror(Point{cos*x + sin*y, cos*y - sin*x})
}

func (f Frame) mirror(p Point) Point {
	if f.MirrorX {
		p.XMM = -p.XMM
	}
	if f.MirrorY {
		p.YMM = -p.YMM
	}
	return p
}
