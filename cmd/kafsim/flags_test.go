package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kafsim/kafsim/internal/golden"
)

// Lines may be added to the listing, but one that was released must stay.
func TestTheCommandsAndFlagsAreAsListed(t *testing.T) {
	var listing strings.Builder
	for _, command := range newRootCommand().Commands() {
		fmt.Fprintln(&listing, command.Name())
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			fmt.Fprintln(&listing, strings.TrimSpace(fmt.Sprintf("%s --%s %s %s", command.Name(), flag.Name, flag.Value.Type(), flag.Shorthand)))
		})
	}
	golden.Check(t, "testdata/flags.golden", listing.String())
}
