package bench

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/safefile"
)

// stageRecord is what the controller cannot remember from one command to the next.
type stageRecord struct {
	Homing  string `json:"homing"`  // a new name for each homing
	Doubted bool   `json:"doubted"` // a stall is suspected
}

// Homing names the last homing that was begun. Homing erases the evidence of a stall, so scans watch for a new name.
func (b *Bench) Homing() string { return b.record.Homing }

// recordPath goes by the stages' identities, whichever config and port lead to them.
func (b *Bench) recordPath() string {
	name := fmt.Sprintf("stages-%08x.json", crc32.ChecksumIEEE([]byte(b.identity.StageX+b.identity.StageY)))
	return filepath.Join(b.options.StateDir, name)
}

// loadRecord takes a record that it cannot read for a doubt, which the next homing settles.
func (b *Bench) loadRecord() {
	if b.options.StateDir == "" {
		return
	}
	data, err := safefile.ReadAtMost(b.recordPath(), safefile.MaxSmallBytes)
	if !errors.Is(err, fs.ErrNotExist) && (err != nil || json.Unmarshal(data, &b.record) != nil) {
		b.record = stageRecord{Doubted: true}
	}
}

func (b *Bench) setRecord(record stageRecord) error {
	changed := record != b.record
	b.record = record
	if !changed || b.options.StateDir == "" {
		return nil
	}
	err := safefile.Replace(b.recordPath(), func(w io.Writer) error { return json.NewEncoder(w).Encode(record) })
	if err != nil {
		return fmt.Errorf("%w; give a writable folder as --lab", err)
	}
	return nil
}

func (b *Bench) setDoubt(doubted bool) error {
	return b.setRecord(stageRecord{b.record.Homing, doubted})
}

func (b *Bench) renameHoming() error {
	return b.setRecord(stageRecord{strings.ToLower(rand.Text()[:8]), b.record.Doubted})
}

func (s Stages) homingOrder() []AxisIndex {
	if s.HomeFirst == "y" {
		return []AxisIndex{Y, X}
	}
	return []AxisIndex{X, Y}
}

func (b *Bench) askToHome(ctx context.Context) error {
	text := fmt.Sprintf("The stages will now home, %s first, running to the ends of their travel. Make sure that their path is clear.", b.config.Stages.HomeFirst)
	return b.options.Operator.Ask(ctx, instruments.Prompt{Kind: instruments.PromptConfirm, Text: text})
}

// Home homes both stages in the configured order. It asks first unless told that the operator has already agreed.
func (b *Bench) Home(ctx context.Context, agreed bool) error {
	if !agreed {
		if err := b.askToHome(ctx); err != nil {
			return err
		}
	}
	if err := b.renameHoming(); err != nil {
		return err
	}
	for _, i := range b.config.Stages.homingOrder() {
		if err := b.axes[i].Home(ctx); err != nil {
			return b.aboutAxis(i, err)
		}
	}
	if _, err := b.Locate(ctx); err != nil {
		return err
	}
	return b.setDoubt(false)
}

// EnsureHomed homes, after asking, unless the position can be trusted.
func (b *Bench) EnsureHomed(ctx context.Context) error {
	if _, err := b.Locate(ctx); err != nil || b.Homed() {
		return err
	}
	return b.Home(ctx, false)
}
