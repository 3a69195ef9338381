package program

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/streams"
)

// Trail is the order in which a stream processor's instances took their records. It picks one
// of the legal interleavings for the oracle, and traces a wrong result to a record that was taken twice.
type Trail struct {
	traces  bool // whether repeated work can leave a mark, and so is worth tracing
	steps   []Step
	latest  map[place]int // the step that counts, by index
	replays map[string]Replay
}

// Step is one instance's processing of one record.
type Step struct {
	*stint
	Partition client.Partition
	Offset    int64
	Time      time.Duration

	keys []string // the record's, then those of all that it gave rise to
	twin int      // another step of the same record, by index; its own if there is none
}

// stint is an instance's time in one generation of the group.
type stint struct {
	process    string
	generation int32
	step       int // its latest, by index

	CutAt time.Duration // when its uncommitted work was dropped; zero if it never was
	CutBy error         // nil if the process died
}

func (s *stint) cut(now time.Duration, cause error) {
	if s.CutAt == 0 {
		s.CutAt, s.CutBy = now, cause
	}
}

// Process names the instance.
func (s *stint) Process() string { return s.process }

// Replay is a record that was processed twice.
type Replay struct{ First, Again Step }

type place struct {
	partition client.Partition
	offset    int64
}

func placeOf(record client.ConsumerRecord) place { return place{record.Partition, record.Offset} }

func newTrail(guarantee streams.Guarantee) *Trail {
	return &Trail{traces: guarantee == streams.AtLeastOnce, latest: map[place]int{}}
}

// processing counts the step unless it is a zombie's: a later generation has had the record.
func (t *Trail) processing(by *stint, record client.ConsumerRecord, now time.Duration) {
	by.step = len(t.steps)
	step := Step{stint: by, Partition: record.Partition, Offset: record.Offset, Time: now, twin: by.step}
	earlier, isRepeat := t.latest[placeOf(record)]
	if isRepeat {
		step.twin, t.steps[earlier].twin = earlier, by.step
	}
	if !isRepeat || t.steps[earlier].generation <= by.generation {
		t.latest[placeOf(record)] = by.step
	}
	t.steps = append(t.steps, step)
	t.sent(by, record.Key)
}

func (t *Trail) sent(by *stint, key []byte) {
	if t.traces {
		t.steps[by.step].keys = append(t.steps[by.step].keys, string(key))
	}
}

// interleave merges partitions as the tasks did. Whatever they did, each partition's records stay in order, and all stay.
func (t *Trail) interleave(records []client.ConsumerRecord) []client.ConsumerRecord {
	turns, reached := map[place]int{}, map[client.Partition]int{}
	for _, record := range records {
		reached[record.Partition] = max(reached[record.Partition], t.latest[placeOf(record)])
		turns[placeOf(record)] = reached[record.Partition]
	}
	return slices.SortedStableFunc(slices.Values(records), func(a, b client.ConsumerRecord) int {
		return cmp.Compare(turns[placeOf(a)], turns[placeOf(b)])
	})
}

// ReplayBehind finds a record whose repeated processing can have touched a key, or any key if that is nil.
// There is none under exactly-once processing, which promises that repeating does no harm.
func (t *Trail) ReplayBehind(key []byte) (Replay, bool) {
	if !t.traces {
		return Replay{}, false
	}
	if t.replays == nil {
		t.trace()
	}
	replay, found := t.replays[string(key)]
	return replay, found
}

// trace marks the keys that repeated steps touched, and then all that those keys led to. An instance
// that is repeating has stores that are ahead of its input, which can tell on its other steps too.
func (t *Trail) trace() {
	t.replays = map[string]Replay{}
	mark := func(keys []string, replay Replay) {
		for _, key := range keys {
			if _, marked := t.replays[key]; !marked {
				t.replays[key] = replay
			}
		}
	}
	lastRepeat := map[*stint]int{}
	for n, step := range t.steps {
		if step.twin != n {
			mark(append(step.keys, ""), t.replayOf(n))
		}
		if step.twin < n {
			lastRepeat[step.stint] = n
		}
	}
	for n, step := range t.steps {
		if replay, marked := t.replays[step.keys[0]]; marked && step.keys[0] != "" {
			mark(step.keys, replay)
		} else if last := lastRepeat[step.stint]; n < last {
			mark(step.keys, t.replayOf(last))
		}
	}
}

func (t *Trail) replayOf(n int) Replay {
	twin := t.steps[n].twin
	return Replay{t.steps[min(n, twin)], t.steps[max(n, twin)]}
}
