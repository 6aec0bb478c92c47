package calibrate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/version"
)

const (
	stepSamples  = 200
	climbSamples = 10
	// unsteadyDB is a scatter that noise does not reach, but a drop-out or a hand in the beam does.
	unsteadyDB = 1.5
)

var (
	blockPrompt   = instruments.Prompt{Kind: instruments.PromptBlock, Blocked: true, Text: "Block the beam."}
	unblockPrompt = instruments.Prompt{Kind: instruments.PromptBlock, Text: "Unblock the beam."}
)

// Draft is a calibration under way, which a later session can take up.
type Draft struct {
	Calibration
	Working  *bench.Average `json:"working"` // at the spot, with the working attenuation
	Finished bool           `json:"finished"`
}

// LoadDraft reads a draft. Without a file, it returns an empty one.
func LoadDraft(path string) (*Draft, error) {
	draft := new(Draft)
	data, err := safefile.ReadAtMost(path, safefile.MaxSmallBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return draft, nil
	} else if err != nil {
		return nil, err
	}
	return draft, version.DecodeJSON(path, data, draft, &draft.Format, Format, func() error {
		if draft.Finished {
			return draft.validate()
		}
		return nil
	})
}

type procedure struct {
	*Draft
	ctx     context.Context
	bench   *bench.Bench
	config  bench.Config
	nominal instruments.Response
}

// Run walks the operator through what a draft lacks: a blocked beam and, for a logarithmic detector, each step of the attenuator
// and back to the working attenuation. The open beam must be mounted. It calls keep after each reading.
// stepsDB, if not nil, replaces the config's.
func Run(ctx context.Context, b *bench.Bench, draft *Draft, stepsDB []float64, keep func() error) error {
	p := procedure{draft, ctx, b, b.Config(), b.Config().Receiver.Nominal()}
	proportional := p.nominal.Kind.Proportional()
	if proportional && stepsDB != nil {
		return fmt.Errorf("a detector of %s response is calibrated without an attenuator; leave out its steps", p.nominal.Kind)
	}
	if err := p.begin(); err != nil {
		return err
	}
	var err error
	if proportional {
		err = p.runProportional()
	} else {
		err = p.runSteps(stepsDB, keep)
	}
	if err != nil {
		return err
	}
	p.Finished = true
	return keep()
}

func (p procedure) runSteps(stepsDB []float64, keep func() error) error {
	if stepsDB == nil {
		stepsDB = p.config.Receiver.StepsDB
	}
	for len(p.Steps) < len(stepsDB) {
		if err := keep(); err != nil {
			return err
		}
		if err := p.measureNext(stepsDB[len(p.Steps)]); err != nil {
			return err
		}
	}
	if err := keep(); err != nil {
		return err
	}
	if _, err := p.insist(bench.AttenuatePrompt(p.config.Receiver.AttenuationDB), p.steady(p.doubtWorking)); err != nil {
		return err
	}
	if err := p.Fit(); err != nil {
		p.Working = nil // the same steps would fail again, so the next try starts afresh
		return cmp.Or(keep(), err)
	}
	return nil
}

// begin keeps the draft if the bench still reads as it did at the working attenuation, and otherwise starts afresh.
// So the knob is never where an earlier session left it, and a step that was set but not read has to be asked for again.
func (p procedure) begin() error {
	const sameDB = 0.1
	conditions := ConditionsOf(p.bench)
	if p.Working != nil && p.Check(conditions, false) == nil {
		level, err := p.measure(p.Spot, stepSamples)
		if err != nil || math.Abs(p.db(level, *p.Working)) < sameDB {
			return err
		}
	}
	*p.Draft = Draft{Calibration: Calibration{Format: Format, ID: strings.ToLower(rand.Text()[:8]), Created: time.Now().UTC(), Conditions: conditions}}
	working, err := p.findSpot()
	p.Working = &working
	return err
}

// measureNext takes the blocked beam, or else the next step.
func (p procedure) measureNext(actualDB float64) (err error) {
	if p.Blocked == (bench.Average{}) {
		if p.Blocked, err = p.insist(blockPrompt, p.steady(p.doubtBlocked)); err != nil {
			return err
		}
		return p.bench.Ask(p.ctx, unblockPrompt)
	}
	step := Step{MarkedDB: float64(len(p.Steps) * bench.MarkingDB), ActualDB: actualDB}
	if step.Average, err = p.insist(bench.AttenuatePrompt(step.MarkedDB), p.steady(p.doubtStep)); err == nil {
		p.Steps = append(p.Steps, step)
	}
	return err
}

func (p procedure) measure(at instruments.Point, samples int) (level bench.Average, err error) {
	err = p.bench.Do(p.ctx, func(ctx context.Context, on bench.Session) error {
		if err := on.Stages.MoveTo(ctx, at); err != nil {
			return err
		}
		level, err = on.LockIn.Dark(ctx, samples)
		return err
	})
	return level, err
}

// db is the difference of two readings by the detector's nominal response.
func (p procedure) db(a, b bench.Average) float64 { return a.AboveDB(b, p.nominal) }

// findSpot climbs from the axis to the brightest spot nearby, and returns the reading there.
func (p procedure) findSpot() (bench.Average, error) {
	const maxStrides, leastDB = 10, 10
	p.Spot = p.config.Origin.Forward.ToStage(instruments.Point{})
	best, err := p.measure(p.Spot, climbSamples)
	if err != nil {
		return best, err
	}
	for range maxStrides {
		from := p.Spot
		if best, err = p.stride(best); err != nil {
			return best, err
		}
		if p.Spot == from {
			break
		}
	}
	if best, err = p.measure(p.Spot, stepSamples); err == nil && p.nominal.LevelDB(best.Volts) < leastDB {
		err = fmt.Errorf("the open beam reads only %.4f V; "+
			"check the source, the local oscillator and receiver.response, and align with: thzlab read", best.Volts)
	}
	return best, err
}

// stride moves the spot, which reads best, to its brightest neighbour if that is worth it, and returns the reading there.
func (p procedure) stride(best bench.Average) (bench.Average, error) {
	const strideMM, worthDB = 2, 0.3
	from := p.Spot
	for _, way := range [][2]float64{{1, 0}, {0, 1}, {-1, 0}, {0, -1}} {
		at := instruments.Point{XMM: from.XMM + strideMM*way[0], YMM: from.YMM + strideMM*way[1]}
		if p.bench.Limits().Check(bench.Around(from, at)) != nil {
			continue
		}
		level, err := p.measure(at, climbSamples)
		if err != nil {
			return level, err
		}
		if p.db(level, best) > worthDB {
			best, p.Spot = level, at
		}
	}
	return best, nil
}

func (p procedure) doubtBlocked(level bench.Average) string {
	if p.db(*p.Working, level) < 6 {
		return "the reading has hardly fallen, so the beam is not blocked"
	}
	return ""
}

// insist asks until the reading shows that the prompt was carried out. doubt says why it does not.
func (p procedure) insist(prompt instruments.Prompt, doubt func(bench.Average) string) (bench.Average, error) {
	why := ""
	for range instruments.MaxRequests {
		if err := p.bench.Ask(p.ctx, prompt.Again(why)); err != nil {
			return bench.Average{}, err
		}
		level, err := p.measure(p.Spot, stepSamples)
		if err != nil {
			return level, err
		}
		if why = doubt(level); why == "" {
			return level, nil
		}
	}
	return bench.Average{}, fmt.Errorf("%w; check the attenuator and the beam, and calibrate again", prompt.Unheeded(why))
}

// steady first doubts a reading that is unsteady.
func (p procedure) steady(doubt func(bench.Average) string) func(bench.Average) string {
	return func(level bench.Average) string {
		if p.nominal.ScatterDB(level.Volts, level.NoiseV) > unsteadyDB {
			return "the reading is unsteady"
		}
		return doubt(level)
	}
}

func (p procedure) doubtWorking(level bench.Average) string {
	if db := p.db(level, *p.Working); math.Abs(db) > 1 {
		return fmt.Sprintf("the reading is %+.1f dB from what this setting gave at first", db)
	}
	return ""
}

// orSaturated gives both reasons for a step that shows no change at the top of the detector's range. The readings cannot tell which holds.
const orSaturated = " (if the knob is right, the detector is saturated: lower the source's power, or add a fixed attenuator)"

// doubtStep allows for compression at the top and for the floor at the bottom, where a step changes little.
func (p procedure) doubtStep(level bench.Average) string {
	const leastDropDB = 3
	if float64(len(p.Steps)*bench.MarkingDB) == p.config.Receiver.AttenuationDB {
		return p.doubtWorking(level)
	}
	if len(p.Steps) == 0 {
		if p.db(level, *p.Working) < 0.5 {
			return "the reading has not risen" + orSaturated
		}
		return ""
	}
	last := p.Steps[len(p.Steps)-1].Average
	drop, room := p.db(last, level), p.nominal.LevelDB(last.Volts)-p.nominal.LevelDB(p.Blocked.Volts)
	switch {
	case drop < -1:
		return "the reading has risen, so the knob went the wrong way"
	case drop < 0.5 && p.db(p.Steps[0].Average, last) < leastDropDB: // no step has shown yet that the detector follows the knob
		return "the reading has not changed" + orSaturated
	case drop < 0.5 && room > 2:
		return "the reading has not changed, so the knob was not turned"
	case drop > 1.5*bench.MarkingDB:
		return fmt.Sprintf("the reading fell by %.0f dB, so the knob went too far", drop)
	}
	return ""
}
