package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/checker/history"
)

func newExplainCommand() *cobra.Command {
	var record int64
	command := &cobra.Command{
		Use:   "explain CASE",
		Short: "Tell the story of one record, or of a case's gravest anomaly",
		Long: `Tell the story of one record, or of a case's gravest anomaly: who sent it, who acknowledged it,
who was in the ISR, which fault struck, who was elected and what was truncated.`,
		Example: "  kafsim explain kafsim-out/queue-17/case.json\n  kafsim explain kafsim-out/queue-17/case.json --record 412",
		RunE: func(command *cobra.Command, paths []string) error {
			if command.Flags().Changed("record") && record < 1 {
				return errors.New("--record must be at least 1")
			}
			c, err := readCase("explain", paths)
			if err != nil {
				return err
			}
			return terminal(os.Stdout).Explain(recordCase(c).Recording, history.RecordID(record))
		},
	}
	command.Flags().Int64Var(&record, "record", 0, "follow the record with this `ID`, as witnesses and the log give it")
	return command
}
