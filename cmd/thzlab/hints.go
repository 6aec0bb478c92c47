package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/experiment"
)

// hints says how to follow a library error's advice on the command line, of which the library knows nothing.
var hints = map[error]string{
	thzlab.ErrNoModel:             "--model",
	thzlab.ErrFrequency:           "--frequency-ghz, or set_source in a script",
	thzlab.ErrCalibrationMismatch: "--uncalibrated",
	calibrate.ErrGiveCalibration:  "--calibration",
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

// inFlags rewords a library's error for the command line: "Options.StepMM=2" becomes "--step-mm 2".
func inFlags(cmd *cobra.Command, err error) error {
	text := regexp.MustCompile(`Options\.\w+=?`).ReplaceAllStringFunc(err.Error(), func(option string) string {
		field, hasValue := strings.CutSuffix(strings.TrimPrefix(option, "Options."), "=")
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if strings.EqualFold(strings.ReplaceAll(flag.Name, "-", ""), field) {
				if option = "--" + flag.Name; hasValue {
					option += " "
				}
			}
		})
		return option
	})
	return errors.New(text)
}
