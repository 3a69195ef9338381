package apptest

import (
	"errors"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// FranzTag has franz-go build its mutexes from channels.
const FranzTag = "synctests"

// Every Kafka client holds a mutex across some network call. Go does not let
// virtual time pass while a goroutine waits for one, so the call would never end.
var (
	// ErrNeedsTag is the Misuse of franz-go in a build with neither FranzTag nor the overlay.
	ErrNeedsTag     = errors.New("franz-go can wait in virtual time only under `go test -tags " + FranzTag + "` or `kafsim test`")
	errNeedsOverlay = errors.New("sarama and kafka-go can wait in virtual time only under `kafsim test`; kafsim.HasOverlay tells a test whether to skip itself")
)

// BuildSetting returns what this program was built with, such as the value of "-tags".
func BuildSetting(key string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		if i := slices.IndexFunc(info.Settings, func(s debug.BuildSetting) bool { return s.Key == key }); i >= 0 {
			return info.Settings[i].Value
		}
	}
	return ""
}

// checkClient says why the library that is dialling would stop the clock in this build, if it would.
func checkClient() error {
	if HasOverlay() {
		return nil
	}
	var counters [32]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters[:])])
	for more := true; more; {
		var frame runtime.Frame
		switch frame, more = frames.Next(); {
		case strings.Contains(frame.Function, "/franz-go/pkg/kgo.") && !slices.Contains(strings.Split(BuildSetting("-tags"), ","), FranzTag):
			return ErrNeedsTag
		case strings.HasPrefix(frame.Function, "github.com/IBM/sarama."), strings.HasPrefix(frame.Function, "github.com/segmentio/kafka-go."):
			return errNeedsOverlay
		}
	}
	return nil
}

// abandon ends a run that may never get to its end by itself.
func (t *Trial) abandon(reason error) {
	select {
	case t.abandoned <- reason:
	default:
	}
	t.abort()
}
