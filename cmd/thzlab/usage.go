package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// usePlainWords has the help, and each slip on a command line, told without the terms of Go and of cobra.
func usePlainWords(root *cobra.Command) {
	cobra.AddTemplateFunc("flagHelp", flagHelp)
	root.SetUsageTemplate(regexp.MustCompile(`(\.\w+Flags)\.FlagUsages`).ReplaceAllString(root.UsageTemplate(), "flagHelp $1"))
	root.SetFlagErrorFunc(flagError)
	for _, cmd := range withDescendants(root) {
		checkArgs := cmd.Args
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if checkArgs != nil && checkArgs(cmd, args) != nil {
				return argumentError(cmd, args)
			}
			return checkRequired(cmd)
		}
	}
}

func withDescendants(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, withDescendants(child)...)
	}
	return all
}

// valueNames says what a flag takes, by the name that pflag gives its type.
var valueNames = map[string]string{
	"string": "text", "stringArray": "text", "strings": "list", "float": "number", "float64Slice": "numbers",
	"int": "N", "uint": "N", "ints": "N,...", "value": "text",
}

func flagHelp(flags *pflag.FlagSet) string {
	var help strings.Builder
	table := tabwriter.NewWriter(&help, 0, 0, 2, ' ', 0)
	flags.VisitAll(func(flag *pflag.Flag) {
		short := "    "
		if flag.Shorthand != "" {
			short = "-" + flag.Shorthand + ", "
		}
		value, usage := pflag.UnquoteUsage(flag)
		if isRequired(flag) {
			usage += " (required)"
		} else if given := plainDefault(flag); given != "" {
			usage += " (default " + given + ")"
		}
		fmt.Fprintf(table, "  %s--%s %s\t%s\n", short, flag.Name, cmp.Or(valueNames[value], value), usage)
	})
	_ = table.Flush() // a Builder does not fail
	return help.String()
}

// plainDefault is a flag's default as it would be typed, or nothing for a zero.
func plainDefault(flag *pflag.Flag) string {
	items := strings.Split(strings.Trim(flag.DefValue, "[]"), ",")
	for i, item := range items {
		if number, err := strconv.ParseFloat(item, 64); err == nil {
			items[i] = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	if text := strings.Join(items, ","); text != "0" && text != "false" {
		return text
	}
	return ""
}

func isRequired(flag *pflag.Flag) bool { return flag.Annotations[cobra.BashCompOneRequiredFlag] != nil }

func seeHelp(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s; see %s --help", fmt.Sprintf(format, args...), cmd.CommandPath())
}

func checkRequired(cmd *cobra.Command) error {
	var missing []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if isRequired(flag) && !flag.Changed {
			missing = append(missing, "--"+flag.Name)
		}
	})
	if missing == nil {
		return nil
	}
	return seeHelp(cmd, "%s needs %s", cmd.Name(), strings.Join(missing, " and "))
}

func argumentError(cmd *cobra.Command, args []string) error {
	_, wanted, _ := strings.Cut(cmd.Use, " ")
	switch {
	case cmd.HasSubCommands():
		all := slices.Concat(cmd.Commands(), withDescendants(cmd.Root()))
		if i := nearest(args[0], all, (*cobra.Command).Name); i >= 0 {
			return fmt.Errorf("unknown command %.40q; did you mean %s?", args[0], all[i].CommandPath())
		}
		return seeHelp(cmd, "unknown command %.40q", args[0])
	case wanted == "":
		return seeHelp(cmd, "%.40q needs a flag before it, as %s takes only flags", args[0], cmd.Name())
	case len(args) == 0:
		return seeHelp(cmd, "%s needs %s", cmd.Name(), wanted)
	}
	return seeHelp(cmd, "%s takes %s, and was given %.100s", cmd.Name(), wanted, fmt.Sprintf("%q", args))
}

func flagError(cmd *cobra.Command, err error) error {
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 { // the flag may well be right for the command that was meant
		return argumentError(cmd, args)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		typed, name := "--"+unknown.GetSpecifiedName(), unknown.GetSpecifiedName()
		if letters := unknown.GetSpecifiedShortnames(); letters != "" {
			typed, name = "-"+letters, letters
		}
		if name == "o" { // as the commands that make one file have it
			name = "out"
		}
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if i := nearest(name, names, func(name string) string { return name }); i >= 0 {
			return fmt.Errorf("%s has no flag %.40s; did you mean --%s?", cmd.Name(), typed, names[i])
		}
		return seeHelp(cmd, "%s has no flag %.40s", cmd.Name(), typed)
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		reason := invalid.Unwrap().Error()
		if errors.As(err, new(*strconv.NumError)) {
			reason = cmp.Or(numberForms[invalid.GetFlag().Value.Type()], "give a whole number within reason, in digits alone")
		}
		return fmt.Errorf("--%s cannot be %.40q; %s", invalid.GetFlag().Name, invalid.GetValue(), reason)
	}
	if lacking, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return seeHelp(cmd, "--%s needs a value after it", lacking.GetFlag().Name)
	}
	return err
}

var numberForms = map[string]string{
	"bool":         "give the flag alone",
	"float64":      "give a number such as 1.5, with a decimal point and without a unit",
	"float64Slice": "give numbers such as 1.5,2, with commas between them and without spaces or units",
	"intSlice":     "give whole numbers such as 1,3, with commas between them and without spaces",
}

// nearest is the index of the item whose name starts with what was typed, or is a slip of the fingers from it. It is -1 if there is none.
func nearest[T any](typed string, items []T, name func(T) string) int {
	const mostSlips = 2
	for slips := range mostSlips + 1 {
		i := slices.IndexFunc(items, func(item T) bool {
			return levenshtein.ComputeDistance(typed, name(item)) == slips && len(typed) > slips+1 || slips == 1 && strings.HasPrefix(name(item), typed)
		})
		if i >= 0 {
			return i
		}
	}
	return -1
}
