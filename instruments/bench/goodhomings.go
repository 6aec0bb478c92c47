package bench

import (
	"context"
	"slices"

	"github.com/thzlab/thzlab/instruments"
)

// keptHomings are enough to span the scatter of homing, so that a check seldom has to repeat its own.
const keptHomings = 3

// homingStart is where a timed homing began, and how fast it was. Runs compare only if that was the same.
type homingStart struct {
	FromMM   float64 `json:"from_mm"`
	SpeedMMS float64 `json:"speed_mm_s"`
}

type homingWay [Z + 1]homingStart

// goodHomings is a stage's last timed homings with no steps missing. It is replaced, never changed.
type goodHomings struct {
	homingStart
	Runs []span `json:"runs"`
}

func (g *goodHomings) explain(start homingStart, run span, toleranceMM float64) bool {
	return g != nil && g.homingStart == start && slices.ContainsFunc(g.Runs, func(good span) bool { return run.gap(good) <= toleranceMM })
}

// homingWay describes a homing from where the stages now stand.
func (m *Mover) homingWay(speedMMS float64) (way homingWay) {
	for i, s := range m.stages {
		way[i] = homingStart{s.targetMM, speedMMS}
	}
	return way
}

func (m *Mover) knowsHoming() bool { return m.record.Good[X] != nil && m.record.Good[Y] != nil }

// noteGoodHomings keeps the runs of stages that had lost no steps, unless a late reply has blurred them.
func (m *Mover) noteGoodHomings(axes []AxisIndex, way homingWay, runs homingRuns) error {
	return m.updateRecord(func() {
		for _, i := range axes {
			if runs[i].MostMM-runs[i].LeastMM >= m.bench.config.Stages.HomeToleranceMM {
				continue
			}
			kept := []span{runs[i]}
			if old := m.record.Good[i]; old != nil && old.homingStart == way[i] {
				kept = append(kept, old.Runs[:min(len(old.Runs), keptHomings-1)]...)
			}
			m.record.Good[i] = &goodHomings{way[i], kept}
		}
	})
}

// learnHoming times a few homings straight after the first in a lab, so that no scan's check has to. It does so only if checks start at home.
func (m *Mover) learnHoming(ctx context.Context) error {
	config, home := m.Limits(), instruments.Point{}
	if way := config.wayHome(config.Park); !m.bench.abilities.ChecksHome || m.knowsHoming() || way[len(way)-1].to != home {
		return nil
	}
	speedMMS, groups := config.timedHomings(home)
	for range keptHomings {
		way := m.homingWay(speedMMS)
		runs, err := m.timeHomings(ctx, speedMMS, groups)
		if err == nil {
			err = m.noteGoodHomings(groups[0], way, runs)
		}
		if err != nil || !m.knowsHoming() { // on a link that slow, more would be no sharper
			return err
		}
	}
	return nil
}
