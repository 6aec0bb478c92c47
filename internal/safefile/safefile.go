// Package safefile writes files whole or not at all, and reads them within a size limit.
package safefile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// MaxBytes is the largest file that Read accepts.
const MaxBytes = 1 << 30

// Read returns the content of a regular file of at most MaxBytes.
func Read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w; check the path", path, fs.ErrNotExist)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > MaxBytes:
		return nil, fmt.Errorf("%s has %d MB; the limit is %d MB", path, info.Size()>>20, MaxBytes>>20)
	}
	return os.ReadFile(path)
}

// CheckFree fails if path exists, so that a long job can refuse before it starts.
func CheckFree(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s: %w and is never overwritten; choose another name", path, fs.ErrExist)
	}
	return nil
}

// Create writes a new file, and its folder if need be. It fails if the file exists.
func Create(path string, write func(io.Writer) error) error {
	if err := CheckFree(path); err != nil {
		return err
	}
	return publish(path, write, func() error { return CheckFree(path) })
}

// Replace is Create for files that can be made again, such as checkpoints and a run's figures.
func Replace(path string, write func(io.Writer) error) error {
	return publish(path, write, func() error { return nil })
}

// Bytes adapts ready content to Create and Replace.
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func publish(path string, write func(io.Writer) error, lastCheck func() error) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// Not os.CreateTemp, whose mode would hide the result from the rest of the lab.
	partial := path + ".partial-" + rand.Text()[:8]
	f, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer func() {
		if err != nil {
			_ = os.Remove(partial)
		}
	}()
	buffered := bufio.NewWriterSize(f, 1<<16)
	err = write(buffered)
	if err = errors.Join(err, buffered.Flush(), f.Sync(), f.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if err := lastCheck(); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
