// Package journal keeps an append-only file of checksummed JSON records that survives a crash.
//
// Each line is the CRC-32 (IEEE) of its JSON as eight hex digits, a space, and the JSON.
package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// MaxRecordBytes is the longest line.
const MaxRecordBytes = 64 << 20

// syncInterval is half the promised second, as a record waits for the next Append to be synced.
const syncInterval = 500 * time.Millisecond

// Writer appends to a journal and keeps other processes from doing so.
type Writer struct {
	file   *os.File
	lock   *flock.Flock
	synced time.Time
}

// Open locks the journal at path, creating it if need be. It passes each existing record to replay,
// which may be nil, and drops a torn tail.
func Open(path string, replay func(record []byte) error) (*Writer, error) {
	w := &Writer{lock: flock.New(lockPath(path)), synced: time.Now()}
	// InUse holds the lock for an instant, so one try is not enough.
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	if locked, err := w.lock.TryLockContext(ctx, 20*time.Millisecond); !locked {
		if ctx.Err() != nil {
			return nil, fmt.Errorf("%s is in use by another process; wait for it or stop it", filepath.Dir(path))
		}
		return nil, err
	}
	if err := w.openAtEnd(path, replay); err != nil {
		return nil, errors.Join(err, w.lock.Unlock())
	}
	return w, nil
}

func (w *Writer) openAtEnd(path string, replay func([]byte) error) (err error) {
	if w.file, err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o666); err != nil {
		return err
	}
	if replay == nil {
		replay = func([]byte) error { return nil }
	}
	reader := NewReader(path)
	if err = reader.Each(replay); err == nil {
		err = w.file.Truncate(reader.offset)
	}
	if err == nil {
		_, err = w.file.Seek(reader.offset, io.SeekStart)
	}
	if err != nil {
		w.file.Close()
	}
	return err
}

// Append writes one record, which a killed process keeps. Sync makes it safe from a power cut;
// Append calls that itself twice a second.
func (w *Writer) Append(record any) error {
	line, err := Line(record)
	if err != nil {
		return err
	}
	if _, err := w.file.Write(line); err != nil {
		return err
	}
	if time.Since(w.synced) > syncInterval {
		return w.Sync()
	}
	return nil
}

// Line encodes one record.
func Line(record any) ([]byte, error) {
	payload, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}
	line := fmt.Appendf(make([]byte, 0, len(payload)+10), "%08x %s\n", crc32.ChecksumIEEE(payload), payload)
	if len(line) >= MaxRecordBytes {
		return nil, fmt.Errorf("a record of %d bytes is too long for a journal, which takes %d", len(line), MaxRecordBytes)
	}
	return line, nil
}

// Sync waits until all records are on the disk.
func (w *Writer) Sync() error {
	w.synced = time.Now()
	return w.file.Sync()
}

// Close syncs and unlocks.
func (w *Writer) Close() error { return errors.Join(w.Sync(), w.file.Close(), w.lock.Unlock()) }

// InUse reports whether a Writer has the journal open.
func InUse(path string) bool {
	lock := flock.New(lockPath(path), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// The lock has a file of its own, as Windows keeps readers out of a locked one.
func lockPath(path string) string { return path + ".lock" }
