package instruments

import (
	"context"
	"math"
)

// Axis is one linear stage. Positions are mm from its home.
type Axis interface {
	Identity() string
	// Home finds the reference switch, and waits for that.
	Home(ctx context.Context) error
	// TimeHoming homes slowly from a place, and returns how far the stage ran by the time that took.
	// It halts with an ErrPosition if the switch is not within a few mm of where it should be.
	TimeHoming(ctx context.Context, fromMM float64) (Span, error)
	// Start begins a move and returns at once.
	Start(ctx context.Context, move Move) error
	// Wait returns when the last move has ended on its target, or fails soon after it should have.
	Wait(ctx context.Context) error
	Status(ctx context.Context) (AxisStatus, error)
	// Halt starts braking. It waits for nothing, so it works after a cancellation.
	Halt() error
}

// AxisStatus is what a controller believes; without an encoder, a stall does not show in it.
type AxisStatus struct {
	PositionMM float64 `json:"position_mm"`
	Moving     bool    `json:"moving"`
	Homed      bool    `json:"homed"`
	AtLimit    bool    `json:"at_limit"`
}

// Span is a length that is known only to lie between two bounds.
type Span struct{ LeastMM, MostMM float64 }

// Gap is how much two lengths are certain to differ by. It is 0 if they may be equal.
func (s Span) Gap(other Span) float64 {
	return max(s.LeastMM-other.MostMM, other.LeastMM-s.MostMM, 0)
}

// Union is the smallest span that holds both.
func (s Span) Union(other Span) Span {
	return Span{min(s.LeastMM, other.LeastMM), max(s.MostMM, other.MostMM)}
}

// Point is a place in a plane.
type Point struct {
	XMM float64 `json:"x_mm" toml:"x_mm"`
	YMM float64 `json:"y_mm" toml:"y_mm"`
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
