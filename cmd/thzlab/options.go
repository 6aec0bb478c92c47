package main

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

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
