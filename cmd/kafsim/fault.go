package main

import "github.com/spf13/cobra"

func newFaultCommand() *cobra.Command { return &cobra.Command{Use: "fault", Hidden: true} }
