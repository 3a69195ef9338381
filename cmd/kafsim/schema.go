package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/workloads/scenario"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of scenario files, for your editor",
		Example: "  kafsim schema > scenario.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := scenario.JSONSchema()
			if err == nil {
				_, err = fmt.Printf("%s\n", schema)
			}
			return err
		},
	}
}
