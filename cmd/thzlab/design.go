package main

import "github.com/spf13/cobra"

func designCommands() []*cobra.Command { return nil }
