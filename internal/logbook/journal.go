package logbook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/scan"
)

// Follower reads an experiment's journal, which may be growing.
type Follower struct {
	Ledger
	*journal.Follower[Record]
}

// Follow starts at the first record.
func Follow(dir string) *Follower {
	f := new(Follower)
	f.Follower = f.follow(dir)
	return f
}

func (l *Ledger) follow(dir string) *journal.Follower[Record] {
	path := filepath.Join(dir, scan.JournalFile)
	return journal.Follow(path, func(line []byte) (Record, error) { return l.decode(path, line) }, l.apply)
}

// Journal appends to a journal. The zero value has an empty Ledger and no file: it must be opened before Append.
type Journal struct {
	Ledger
	// Observe, if set, gives the bench's time and state for each record.
	Observe func() (now time.Time, state any)
	// Scratch says that the journal need not survive a power cut.
	Scratch bool

	writer *journal.Writer
}

// Open locks the journal in an experiment's folder, and reads it.
func (j *Journal) Open(dir string) (err error) {
	j.writer, err = j.follow(dir).Continue()
	return err
}

// Close unlocks the journal, if it was opened.
func (j *Journal) Close() error {
	if j.writer == nil {
		return nil
	}
	return j.writer.Close()
}

// Append dates a record and writes it to the disk.
func (j *Journal) Append(r Record) (err error) {
	r.UnixNS = max(j.lastNS+1, time.Now().UnixNano())
	if err := j.observe(&r); err != nil {
		return err
	}
	// A call or a note that a power cut loses is simply made again, so it can wait for the result to reach the disk.
	durable := !j.Scratch && r.Kind != KindCall && r.Kind != KindNote
	if err = j.writer.Append(r); err == nil && durable {
		err = j.writer.Sync()
	}
	if err != nil {
		return fmt.Errorf("cannot write the journal (%w); free some disk space", err)
	}
	j.apply(r)
	return nil
}

// observe gives a record the bench's time and, if it is a start or a result, any change of state.
func (j *Journal) observe(r *Record) error {
	if j.Observe == nil {
		return nil
	}
	now, state := j.Observe()
	r.BenchTime = now
	if r.Kind != KindStart && r.Kind != KindResult {
		return nil
	}
	encoded, err := json.Marshal(state)
	if !bytes.Equal(encoded, j.State) {
		r.State = encoded
	}
	return err
}

// Begin journals a call. If it is the one that was interrupted, it takes up that one's ID and scan.
func (j *Journal) Begin(call Call) error {
	call.ID = j.lastID + 1
	if j.Pending != nil && j.Pending.Same(call) {
		call.ID = j.Pending.ID
	}
	return j.Append(Record{Kind: KindCall, Call: &call})
}
