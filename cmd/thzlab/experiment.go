package main

import "github.com/spf13/cobra"

func experimentCommands() []*cobra.Command { return nil }
