package instruments

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestKnownMoves(t *testing.T) {
	profile := Profile{30, 30}
	for mm, want := range map[float64]float64{0: 0, 1: 2 * math.Sqrt(1.0/30), -30: 2, 36: 2.2} {
		if got := (Move{5, 5 + mm, profile}).Seconds(); math.Abs(got-want) > 1e-12 {
			t.Errorf("%g mm take %g s, want %g", mm, got, want)
		}
	}
}

func TestMoveObeysItsProfile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, low, high float64) float64 { return rapid.Float64Range(low, high).Draw(t, name) }
		m := Move{draw("from", 0, 100), draw("to", 0, 100), Profile{draw("speed", 0.5, 50), draw("acceleration", 0.5, 50)}}
		const steps = 2000
		dt, integral, last := m.Seconds()/steps, m.FromMM, 0.0
		for i := 1; i <= steps; i++ {
			mm, velocity := m.At(float64(i) * dt)
			integral += (velocity + last) / 2 * dt
			back, _ := m.At(m.SecondsTo(mm))
			if math.Abs(velocity) > m.SpeedMMS+1e-9 || math.Abs(velocity-last) > m.AccelerationMMS2*dt+1e-9 ||
				math.Abs(integral-mm) > 0.06 || math.Abs(back-mm) > 1e-9 {
				t.Fatalf("step %d: at %g mm and %g mm/s; the integral is %g and the inverse %g", i, mm, velocity, integral, back)
			}
			last = velocity
		}
	})
}

func TestFrame(t *testing.T) {
	frame := Frame{XMM: 50, YMM: 40, MirrorX: true, RotationDeg: 90}
	stage := frame.ToStage(Point{2, 1})
	back := frame.ToDesign(stage)
	if math.Hypot(stage.XMM-49, stage.YMM-38) > 1e-12 || math.Hypot(back.XMM-2, back.YMM-1) > 1e-12 {
		t.Errorf("(2, 1) goes to %v and back to %v", stage, back)
	}
}
