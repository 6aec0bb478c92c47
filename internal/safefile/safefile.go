// Package safefile writes files and folders whole or not at all, and reads files within a size limit.
// It retries renames and reads that Windows refuses for a moment, while a reader or a virus scanner has the file open.
package safefile

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"
)

// Limits on the size of a file.
const (
	MaxBytes      = 1 << 30
	MaxSmallBytes = 1 << 20 // of configs, headers and the like
)

// Read returns the content of a regular file of at most MaxBytes.
func Read(path string) ([]byte, error) { return ReadAtMost(path, MaxBytes) }

// ReadAtMost is Read with a limit of its own, in bytes that make whole megabytes.
func ReadAtMost(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w; check the path", path, fs.ErrNotExist)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s has %d MB; the limit is %d MB", path, (info.Size()-1)>>20+1, limit>>20)
	}
	return robustio.ReadFile(path)
}

// CheckName fails for a path that ends in a name that Windows keeps for a device, such as NUL or COM3,
// or that has a colon, which there would hide the data in another file. Other systems take any name.
func CheckName(path string) error {
	if name := filepath.Base(path); !filepath.IsLocal(name) && name != ".." && name != string(filepath.Separator) {
		return fmt.Errorf("%s cannot name a file on Windows; choose a name without a colon that is not a device's", name)
	}
	return nil
}

// CheckFree fails if path exists or cannot name a file, so that a long job can refuse before it starts.
func CheckFree(path string) error {
	if err := CheckName(path); err != nil {
		return err
	}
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
		return fmt.Errorf("cannot make the folder %s: %w; choose another place", filepath.Dir(path), errors.Unwrap(err))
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
	return robustio.Rename(partial, path)
}

// JSON writes a value as indented JSON.
func JSON(content any) func(io.Writer) error {
	return func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(content)
	}
}

// Absolute is filepath.Abs, but leaves a path as it is if there is no current folder.
func Absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// CheckWritable is CheckFree, and also tries to write beside path, so that a long job does not find out at its end.
// It makes the folder if need be, and leaves no file.
func CheckWritable(path string) error {
	trial := errors.New("only a trial")
	if err := Create(path, func(io.Writer) error { return trial }); !errors.Is(err, trial) {
		return err
	}
	return nil
}
