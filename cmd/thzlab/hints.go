package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/experiment"
)

// hints says how to follow a library error's advice on the command line, of which the library knows nothing.
var hints = map[error]string{
	thzlab.ErrNoModel:             "--model",
	thzlab.ErrFrequency:           "--frequency-ghz, or set_source in a script",
	thzlab.ErrCalibrationMismatch: "--uncalibrated",
	runs.ErrNameModel:             "--model",
	runs.ErrImportModel:           "--model",
	runs.ErrImportSubject:         "--object and --direction",
	dataset.ErrTryMirror:          "--url",
	experiment.ErrTwoScripts:      "--script",
}

// withHint puts a hint after the advice that it is for.
func withHint(err error) string {
	for advice, hint := range hints {
		if errors.Is(err, advice) {
			return strings.Replace(err.Error(), advice.Error(), fmt.Sprintf("%s (%s)", advice, hint), 1)
		}
	}
	return err.Error()
}
