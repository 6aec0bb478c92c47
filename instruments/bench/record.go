package bench

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"strings"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/safefile"
)

// stageRecord is what the instruments cannot remember from one command to the next.
type stageRecord struct {
	Homing  string `json:"homing"`  // a new name for each homing
	Doubted bool   `json:"doubted"` // a stall is suspected, or a homing was not finished
	// LeftAt is where forgetful stages were left, homed. It is cleared when they set off, so a command that is killed leaves none.
	LeftAt *place              `json:"left_at,omitempty"`
	Good   [Z + 1]*goodHomings `json:"good_homings"`
	// The operator may have left the probe out of the design's plane, or the source off the config's frequency.
	ProbeMoved  bool `json:"probe_moved,omitempty"`
	SourceTuned bool `json:"source_tuned,omitempty"`
}

// place is the positions of all the stages.
type place struct {
	instruments.Point
	ZMM *float64 `json:"z_mm,omitempty"`
}

func (m *Mover) place() place {
	if len(m.stages) > int(Z) {
		return place{m.position(), new(m.stages[Z].reported.PositionMM)}
	}
	return place{Point: m.position()}
}

// holds reports whether stages that were left at p are still there.
func (p place) holds(now place) bool {
	sameZ := now.ZMM == nil || p.ZMM != nil && math.Abs(*p.ZMM-*now.ZMM) <= arrivedMM
	return sameZ && max(math.Abs(p.XMM-now.XMM), math.Abs(p.YMM-now.YMM)) <= arrivedMM
}

// recordPath goes by the stages' identities, whichever config and port lead to them.
func (m *Mover) recordPath() string {
	identity := m.bench.identity
	return filepath.Join(m.bench.options.StateDir, fmt.Sprintf("stages-%08x.json", crc32.ChecksumIEEE([]byte(identity.StageX+identity.StageY))))
}

// loadRecord doubts everything if the record cannot be read. A homing and prompts settle that.
func (m *Mover) loadRecord() {
	if m.bench.options.StateDir == "" {
		return
	}
	data, err := safefile.ReadAtMost(m.recordPath(), safefile.MaxSmallBytes)
	if !errors.Is(err, fs.ErrNotExist) && (err != nil || json.Unmarshal(data, &m.record) != nil) {
		m.record = stageRecord{Doubted: true, ProbeMoved: true, SourceTuned: true}
	}
	if m.bench.options.Logged {
		clear(m.record.Good[:])
	}
	if left := m.record.LeftAt; m.driver.Forgetful && left != nil && left.holds(m.place()) {
		for i := range m.stages {
			m.stages[i].wasHomed, m.stages[i].reported.Homed = true, true
		}
	}
}

// setOff is called before each move.
func (m *Mover) setOff() error { return m.setDoubt(m.record.Doubted) }

// leave spares the next command a homing, if it finds forgetful stages where they are now.
func (m *Mover) leave() error {
	if !m.driver.Forgetful || !m.trusted() || m.underWay() || m.record.LeftAt != nil {
		return nil
	}
	return m.updateRecord(func() { m.record.LeftAt = new(m.place()) })
}

// updateRecord makes a change to the record, and keeps it.
func (m *Mover) updateRecord(change func()) error {
	before := m.record
	if change(); m.record == before || m.bench.options.StateDir == "" {
		return nil
	}
	err := safefile.Replace(m.recordPath(), func(w io.Writer) error { return json.NewEncoder(w).Encode(m.record) })
	if err != nil {
		return fmt.Errorf("%w; choose a lab folder that can be written to", err)
	}
	return nil
}

func (m *Mover) setDoubt(doubted bool) error {
	return m.updateRecord(func() { m.record.Doubted, m.record.LeftAt = doubted, nil })
}

func (m *Mover) renameHoming() error {
	const letters = 8
	return m.updateRecord(func() { m.record.Homing, m.record.LeftAt = strings.ToLower(rand.Text()[:letters]), nil })
}
