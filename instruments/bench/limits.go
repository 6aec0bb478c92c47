package bench

import (
	"fmt"

	"github.com/thzlab/thzlab/instruments"
)

// Box is a rectangle in stage coordinates.
type Box struct {
	MinXMM float64 `toml:"min_x_mm"`
	MaxXMM float64 `toml:"max_x_mm"`
	MinYMM float64 `toml:"min_y_mm"`
	MaxYMM float64 `toml:"max_y_mm"`
	// A keep-out region may hold only for these positions of a z stage. If both are 0 it holds for all.
	MinZMM float64 `toml:"min_z_mm,omitempty"`
	MaxZMM float64 `toml:"max_z_mm,omitempty"`
}

func (b Box) hasZ() bool { return b.MinZMM != 0 || b.MaxZMM != 0 }

// Around is the smallest box that holds some points. The axes move independently, so a move may go anywhere in the box around its ends.
func Around(first instruments.Point, others ...instruments.Point) Box {
	b := Box{MinXMM: first.XMM, MaxXMM: first.XMM, MinYMM: first.YMM, MaxYMM: first.YMM}
	for _, p := range others {
		b = Box{MinXMM: min(b.MinXMM, p.XMM), MaxXMM: max(b.MaxXMM, p.XMM), MinYMM: min(b.MinYMM, p.YMM), MaxYMM: max(b.MaxYMM, p.YMM)}
	}
	return b
}

func (b Box) overlaps(o Box) bool {
	return b.MinXMM <= o.MaxXMM && o.MinXMM <= b.MaxXMM && b.MinYMM <= o.MaxYMM && o.MinYMM <= b.MaxYMM
}

// Check fails unless the stages may go everywhere in a box.
func (s Stages) Check(b Box) error {
	for _, err := range []error{s.X.check("x", b.MinXMM), s.X.check("x", b.MaxXMM), s.Y.check("y", b.MinYMM), s.Y.check("y", b.MaxYMM)} {
		if err != nil {
			return err
		}
	}
	return s.checkKeepOut(b)
}

func (a Axis) check(name string, mm float64) error {
	if !(mm >= a.MinMM && mm <= a.MaxMM) {
		return fmt.Errorf("stage %s = %.6g mm is outside its travel of %g to %g mm", name, mm, a.MinMM, a.MaxMM)
	}
	return nil
}

func (s Stages) checkKeepOut(b Box) error {
	for _, region := range s.KeepOut {
		if region.overlaps(b) {
			return fmt.Errorf("the path enters the keep-out region x = %g to %g mm, y = %g to %g mm",
				region.MinXMM, region.MaxXMM, region.MinYMM, region.MaxYMM)
		}
	}
	return nil
}

// Route returns the places to move to in turn: straight there or, past a keep-out region, one axis after the other.
func (s Stages) Route(from, to instruments.Point) ([]instruments.Point, error) {
	if err := s.Check(Around(to)); err != nil {
		return nil, err
	}
	blocked := s.checkKeepOut(Around(from, to))
	if blocked == nil {
		return []instruments.Point{to}, nil
	}
	for _, corner := range []instruments.Point{{XMM: to.XMM, YMM: from.YMM}, {XMM: from.XMM, YMM: to.YMM}} {
		if s.checkKeepOut(Around(from, corner)) == nil && s.checkKeepOut(Around(corner, to)) == nil {
			return []instruments.Point{corner, to}, nil
		}
	}
	return nil, blocked
}

// TravelSeconds is how long the route between two places takes.
func (s Stages) TravelSeconds(from, to instruments.Point) (seconds float64, err error) {
	route, err := s.Route(from, to)
	for _, next := range route {
		seconds += max(instruments.Move{FromMM: from.XMM, ToMM: next.XMM, Profile: s.Profile}.Seconds(),
			instruments.Move{FromMM: from.YMM, ToMM: next.YMM, Profile: s.Profile}.Seconds())
		from = next
	}
	return seconds, err
}
