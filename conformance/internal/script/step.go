package script

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

//go:embed presets.txt
var presetLines string

// headPattern splits a request into its kind, version, destination and fields.
var headPattern = regexp.MustCompile(`^(\w*)(?: v(\d+))?(?: @(\S+))?(.*)$`)

// step is a line such as "Fetch v12 @2 FetchOffset=3 | until HighWatermark=3".
type step struct {
	request     kmsg.Request
	destination string
	only        []string // the fields to note, if not all
	until       []string // it is sent again until the answer has these
	later       bool     // its answer is left for "collect"
	unsettled   bool     // what it sets in motion is not waited for
}

func (s *Session) parseStep(line string) (*step, error) {
	parts := strings.Split(line, " | ")
	head := headPattern.FindStringSubmatch(parts[0])
	preset := make([]string, len(head))
	for each := range strings.Lines(presetLines) {
		if strings.HasPrefix(each, head[1]+" ") {
			preset = headPattern.FindStringSubmatch(strings.TrimSpace(each))
		}
	}
	st := &step{request: requestNamed(head[1]), destination: cmp.Or(head[3], preset[3], "1")}
	if st.request == nil {
		return nil, fmt.Errorf("Kafka has no request %q", head[1]) //nolint:staticcheck // a proper name
	}
	st.request.SetVersion(st.request.MaxVersion())
	if version, err := strconv.ParseInt(cmp.Or(head[2], preset[2]), 10, 16); err == nil {
		st.request.SetVersion(int16(version))
	}
	for _, part := range parts[1:] {
		switch name, rest, _ := strings.Cut(part, " "); name {
		case "only":
			st.only = strings.Fields(rest)
		case "until":
			st.until = append(st.until, rest)
		case "later":
			st.later = true
		case "unsettled":
			st.unsettled = true
		default:
			return nil, fmt.Errorf("%q is not only, until, later or unsettled", name)
		}
	}
	return st, s.names.Read(st.request, preset[4], head[4])
}

func requestNamed(name string) kmsg.Request {
	for key := range int16(kmsg.MaxKey + 1) {
		if kmsg.NameForKey(key) == name {
			return kmsg.RequestForKey(key)
		}
	}
	return nil
}

// isFinal reports whether an answer is the one to note. No client takes a loading coordinator's for final.
func (st *step) isFinal(answer string) bool {
	for _, wanted := range st.until {
		if !strings.Contains(answer, wanted) {
			return false
		}
	}
	return !strings.Contains(answer, "COORDINATOR_LOAD_IN_PROGRESS")
}
