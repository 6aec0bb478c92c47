package main

import "github.com/spf13/cobra"

func validationCommands() []*cobra.Command { return nil }
