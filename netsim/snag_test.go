package netsim_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/netsim"
)

func TestASnagHoldsOneConnectionInOneDirection(t *testing.T) {
	for _, answer := range []bool{false, true} {
		l := newLab(1)
		first, second := l.dial(1), l.dial(1)
		l.RunFor(time.Second)
		var disarm func()
		disarm = l.Snag(netsim.Snag{
			Route: l.out, Matches: func(written []byte) bool { return bytes.HasPrefix(written, []byte("end")) },
			Caught: func(string, string) (time.Duration, time.Duration) {
				if disarm(); answer {
					return 0, time.Minute
				}
				return time.Minute, 0
			},
		})
		for _, word := range []string{"begin,", "end,", "more"} {
			first.write(word)
		}
		second.write("end again")
		l.RunFor(time.Second)
		heard := func() (words []string) {
			for _, e := range l.accepted {
				words = append(words, string(e.received))
				e.write("ok")
			}
			l.RunFor(time.Second)
			return words
		}
		if answer {
			require.ElementsMatch(t, []string{"begin,end,more", "end again"}, heard())
			require.Empty(t, first.received)
		} else {
			require.ElementsMatch(t, []string{"begin,", "end again"}, heard())
			require.Equal(t, "ok", string(first.received))
		}
		require.Equal(t, "ok", string(second.received))
		l.RunFor(time.Minute)
		require.Equal(t, "ok", string(first.received))
		require.ElementsMatch(t, []string{"begin,end,more", "end again"}, heard())
	}
}
