package safefile

import (
	"errors"
	"io"
)

// CheckWritable is CheckFree, and also tries to write beside path, so that a long job does not find out at its end.
// It makes the folder if need be, and leaves no file.
func CheckWritable(path string) error {
	trial := errors.New("only a trial")
	if err := Create(path, func(io.Writer) error { return trial }); !errors.Is(err, trial) {
		return err
	}
	return nil
}
