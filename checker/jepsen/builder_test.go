package jepsen_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker/jepsen"
)

var (
	answeredSendPattern = regexp.MustCompile(`\[:send (\S+) \[\S+ (\S+?)\]\]`)
	answeredPollPattern = regexp.MustCompile(`\[:poll \{.*?\}\]`)
)

// transcript expands lines of "PROCESS TYPE F VALUE [MORE]" to a history.edn. A
// completion whose process has no open invocation gets one on the line before.
func transcript(script string) string {
	var text strings.Builder
	index, open := 0, map[string]bool{}
	for line := range strings.Lines(strings.TrimSpace(script)) {
		words := strings.SplitN(strings.TrimSpace(line), " ", 4)
		process, kind, function, value := words[0], words[1], words[2], words[3]
		write := func(kind, value string) {
			fmt.Fprintf(&text, "{:index %d, :time %d, :type :%s, :process %s, :f :%s, :value %s}\n", index, 1000*index, kind, process, function, value)
			index++
		}
		if kind != "invoke" && !open[process] {
			write("invoke", answeredPollPattern.ReplaceAllString(answeredSendPattern.ReplaceAllString(value, "[:send $1 $2]"), "[:poll]"))
		}
		write(kind, value)
		open[process] = kind == "invoke"
	}
	return text.String()
}

func read(t testing.TB, text string) *jepsen.History {
	t.Helper()
	h, err := jepsen.Read(strings.NewReader(text))
	require.NoError(t, err)
	return h
}
