package streams_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/streams"
	"github.com/kafsim/kafsim/node/streams/streamstest"
)

func settingsFor(guarantee streams.Guarantee) streams.Settings {
	settings := streams.DefaultSettings("app", guarantee)
	settings.Consumer.SessionTimeout, settings.Consumer.HeartbeatInterval = 6*time.Second, time.Second
	return settings
}

func exactlyOnce() streams.Settings { return settingsFor(streams.ExactlyOnce) }

// wordCount takes each value of the topic a as a word.
func wordCount() (*streams.Topology, streams.Table[string, int64]) {
	topology := streams.NewTopology()
	counts := streams.Count(streams.GroupBy(from(topology, "a"), "words", func(_, word string) string { return word }, text), "counts")
	show(counts)
	return topology, counts
}

// keyCount has one task for each partition, and nothing else.
func keyCount() *streams.Topology {
	topology := streams.NewTopology()
	show(streams.Count(from(topology, "a").GroupByKey("keys", text), "counts"))
	return topology
}

// watchRestores has the latest store that the worker has restored.
func watchRestores(w *streamstest.Worker) *streams.RestoredStore {
	latest := &streams.RestoredStore{From: -1}
	w.Observer.Started = func(start streams.Start) { *latest = start.Stores[0] }
	return latest
}

func TestACrashBeforeACommitCountsTwiceOnlyAtLeastOnce(t *testing.T) {
	for guarantee, want := range map[streams.Guarantee]string{streams.AtLeastOnce: "k=1 k=2 k=3 k=4", streams.ExactlyOnce: "k=1 k=2"} {
		bed, settings := streamstest.New(t, 1, "a", "out"), settingsFor(guarantee)
		settings.CommitInterval = 9 * time.Second
		bed.Write(records("a:k=v a:k=v")...)
		doomed := bed.Start("one", keyCount(), settings)
		doomed.Observer.Processing = func(client.ConsumerRecord) { bed.World.After(time.Second, doomed.Process.Kill) }
		bed.Settle()
		require.False(t, doomed.Process.Alive())
		bed.Start("one", keyCount(), settings)
		bed.Settle()
		assert.Equal(t, want, output(bed), guarantee)
	}
}

func TestAZombiesWorkIsNeverCommitted(t *testing.T) {
	bed := streamstest.New(t, 1, "a", "out")
	zombie := bed.Start("one", keyCount(), exactlyOnce())
	bed.Settle()
	var interruption error
	zombie.Observer.Interrupted = func(err error) { interruption = err }
	zombie.Observer.Processing = func(client.ConsumerRecord) { zombie.Process.Pause() }
	bed.Write(records("a:k=v")...)
	bed.Start("two", keyCount(), exactlyOnce())
	bed.World.RunFor(30 * time.Second)
	require.Equal(t, "k=1", output(bed))

	zombie.Observer.Processing = func(client.ConsumerRecord) {}
	zombie.Process.Resume()
	bed.Write(records("a:k=v")...)
	bed.Settle()
	assert.Error(t, interruption)
	assert.Equal(t, "k=1 k=2", output(bed))
}

func TestAStoreIsRestoredFromItsCheckpointOrFromTheStart(t *testing.T) {
	bed := streamstest.New(t, 1, "a", "out")
	worker := bed.Start("one", keyCount(), exactlyOnce())
	for _, replaced := range []bool{false, true} {
		bed.Write(records("a:k=v a:j=v")...)
		bed.Settle()
		if worker.Process.Kill(); replaced {
			worker.Disk.Replace()
		}
		worker = bed.Start("one", keyCount(), exactlyOnce())
		restored := watchRestores(worker)
		bed.Settle()
		assert.Equal(t, replaced, restored.From == 0, "from %d", restored.From)
		assert.Len(t, maps.Collect(restored.Entries), 2)
	}
	bed.Write(records("a:k=v")...)
	bed.Settle()
	assert.Equal(t, "k=1 j=1 k=2 j=2 k=3", output(bed))
}

func TestAStandbyTakesOverWithNothingToRestore(t *testing.T) {
	bed, settings := streamstest.New(t, 1, "a", "out"), exactlyOnce()
	settings.Standbys = 1
	active := bed.Start("one", keyCount(), settings)
	bed.Settle()
	restored := watchRestores(bed.Start("two", keyCount(), settings))
	bed.Write(records("a:k=v a:k=v")...)
	bed.Settle()
	require.EqualValues(t, -1, restored.From, "the task stays with its owner")

	active.Stop()
	bed.Settle()
	require.NoError(t, active.Err)
	assert.Positive(t, restored.From)
	assert.Equal(t, restored.To, restored.From)
	bed.Write(records("a:k=v")...)
	bed.Settle()
	assert.Equal(t, "k=1 k=2 k=3", output(bed))
}

// An incremental fetch says nothing of a partition that stays as it is.
func TestAnIdleInputHoldsNothingUpAfterARebalance(t *testing.T) {
	bed, topology := streamstest.New(t, 1, "a", "b", "out"), streams.NewTopology()
	joinTable(streams.Inner)(topology)
	bed.Write(records("b:k=row")...)
	for _, machine := range []string{"one", "two"} {
		bed.Start(machine, topology, exactlyOnce())
		bed.Settle()
	}
	bed.Write(records("a:k=v")...)
	bed.Settle()
	assert.Equal(t, "k=v+row", output(bed))
}

func TestATaskWaitsForAnEmptyInputAsLongAsItMay(t *testing.T) {
	for idleMax, want := range map[time.Duration]string{0: "k=v+-", 5 * time.Second: "k=v+row"} {
		bed, topology, settings := streamstest.New(t, 1, "a", "b", "out"), streams.NewTopology(), exactlyOnce()
		joinTable(streams.Left)(topology)
		settings.TaskIdleMax = idleMax
		bed.Start("one", topology, settings)
		bed.Settle()
		bed.Write(records("a:k=v@2")...)
		bed.World.RunFor(2 * time.Second)
		bed.Write(records("b:k=row@1")...)
		bed.Settle()
		assert.Equal(t, want, output(bed), idleMax)
	}
}

func TestEachKeyIsFoundOnOneInstance(t *testing.T) {
	bed := streamstest.New(t, 4, "a", "out")
	topology, counts := wordCount()
	workers := []*streamstest.Worker{bed.Start("one", topology, exactlyOnce()), bed.Start("two", topology, exactlyOnce())}
	want := map[string]int64{}
	for word := range strings.FieldsSeq("to be or not to be that is the question") {
		bed.Write(records("a:k=" + word)...)
		want[word]++
	}
	bed.Settle()
	got := map[string]int64{}
	for n, worker := range workers {
		rows, err := streams.Scan(worker.Instance, counts)
		require.NoError(t, err)
		assert.NotEmpty(t, rows, "each instance has a share of the stores")
		for _, row := range rows {
			got[row.Key] += row.Value
			found, err := streams.Lookup(worker.Instance, counts, row.Key)
			require.NoError(t, err)
			assert.Equal(t, &row, found)
			_, err = streams.Lookup(workers[1-n].Instance, counts, row.Key)
			assert.ErrorIs(t, err, streams.ErrNotHere)
		}
	}
	assert.Equal(t, want, got)
}

func TestAnUndecodableRecordStopsOrIsSkipped(t *testing.T) {
	bed, settings := streamstest.New(t, 1, "a", "out"), exactlyOnce()
	bed.Write(records("a:k=v a:k=\xff a:k=v")...)
	strict := bed.Start("one", keyCount(), settings)
	bed.Settle()
	require.ErrorContains(t, strict.Err, "the value at offset 1 of a-0 cannot be decoded")

	settings.SkipUndecodable = true
	var skipped []int64
	bed.Start("one", keyCount(), settings).Observer.Skipped = func(bad *streams.UndecodableError) { skipped = append(skipped, bad.Record.Offset) }
	bed.Settle()
	assert.Equal(t, []int64{1}, skipped)
	assert.Equal(t, "k=1 k=2", output(bed))
}

func TestTopicsThatDoNotFitStopTheInstance(t *testing.T) {
	for want, prepare := range map[string]func(*streamstest.Bed){
		"the input topic b does not exist":                   func(*streamstest.Bed) {},
		"a has 1 partitions and b has 2":                     func(bed *streamstest.Bed) { bed.CreateTopics(2, "b") },
		"app-b-changelog has 3 partitions, but the inputs c": func(bed *streamstest.Bed) { bed.CreateTopics(1, "b"); bed.CreateTopics(3, "app-b-changelog") },
	} {
		bed, topology := streamstest.New(t, 1, "a", "out"), streams.NewTopology()
		joinTable(streams.Inner)(topology)
		prepare(bed)
		worker := bed.Start("one", topology, exactlyOnce())
		bed.Settle()
		assert.ErrorContains(t, worker.Err, want)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*streams.Settings){
		"application.id":         func(s *streams.Settings) { s.ApplicationID = "a/b" },
		"processing.guarantee":   func(s *streams.Settings) { s.Guarantee = "exactly_once" },
		"must not be negative":   func(s *streams.Settings) { s.Standbys = -1 },
		"state.dir":              func(s *streams.Settings) { s.StateDirectory = "../up" },
		"idempotent":             func(s *streams.Settings) { s.Producer.Idempotence = false },
		"transaction.timeout.ms": func(s *streams.Settings) { s.CommitInterval = time.Minute },
	} {
		settings := exactlyOnce()
		spoil(&settings)
		assert.ErrorContains(t, settings.Validate(), want)
	}
}
