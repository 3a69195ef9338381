package metadata_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// drawRecord returns a record that applies to the image.
func drawRecord(t *rapid.T, image *metadata.Image) metadata.Record {
	name := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "topic")
	topic, id := image.Topic(name), rapid.Int32Range(0, 2).Draw(t, "id")
	configs := rapid.MapOf(rapid.SampledFrom([]string{"x", "y"}), rapid.SampledFrom([]string{"", "1"})).Draw(t, "configs")
	switch kind := rapid.IntRange(0, 7).Draw(t, "kind"); {
	case kind == 0 && image.Broker(id) != nil:
		return &metadata.ChangeBroker{ID: id, Change: metadata.BrokerChange(rapid.Int8Range(0, 2).Draw(t, "change"))}
	case kind <= 1:
		return &metadata.RegisterBroker{Broker: metadata.Broker{
			ID: id, Epoch: image.NextOffset, Rack: name, Address: netsim.Address{Host: name, Port: 9092}, Fenced: true,
		}}
	case kind == 2:
		return &metadata.SetProducerIDs{Next: image.NextProducerID + 1000}
	case topic == nil:
		return &metadata.SetTopic{Name: name, ID: metadata.TopicID{1, byte(image.NextOffset)}, Configs: configs}
	case kind == 3:
		return &metadata.SetTopic{Name: name, ID: topic.ID, Configs: configs}
	case kind == 4:
		return &metadata.RemoveTopic{Name: name, ID: topic.ID}
	default:
		return &metadata.SetPartition{TopicID: topic.ID, Index: min(id, int32(len(topic.Partitions))), Partition: metadata.Partition{
			Replicas: []int32{0, 1, 2}, ISR: []int32{id}, Leader: id, PartitionEpoch: int32(image.NextOffset),
		}}
	}
}

func drawLog(t *rapid.T, image *metadata.Image) (log []byte) {
	for range rapid.IntRange(0, 30).Draw(t, "records") {
		r := drawRecord(t, image)
		log = append(log, metadata.Encode(image.NextOffset, 0, []metadata.Record{r})...)
		require.NoError(t, image.Apply(r))
	}
	return log
}

func TestASnapshotDoesWhatItsRecordsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, followed, loaded := metadata.NewImage("c"), metadata.NewImage("c"), metadata.NewImage("c")
		for range 3 {
			byRecords, err := followed.Follow(drawLog(t, source))
			require.NoError(t, err)
			bySnapshot, err := loaded.Load(source.Snapshot())
			require.NoError(t, err)

			require.Equal(t, source.Snapshot(), followed.Snapshot())
			require.Equal(t, followed.Snapshot(), loaded.Snapshot())
			require.ElementsMatch(t, byRecords.Deleted, bySnapshot.Deleted)
			require.ElementsMatch(t, byRecords.Partitions, bySnapshot.Partitions)
			// Records may change something and change it back.
			require.Subset(t, byRecords.Configs, bySnapshot.Configs)
			require.True(t, byRecords.Brokers || !bySnapshot.Brokers)
		}
	})
}

func TestDeltaOfARecreatedTopic(t *testing.T) {
	image, first, second := metadata.NewImage("c"), metadata.TopicID{1}, metadata.TopicID{2}
	require.NoError(t, image.Apply(&metadata.SetTopic{Name: "orders", ID: first}))

	delta, err := image.Follow(metadata.Encode(1, 0, []metadata.Record{
		&metadata.SetPartition{TopicID: first},
		&metadata.RemoveTopic{Name: "orders", ID: first},
		&metadata.SetTopic{Name: "orders", ID: second},
		&metadata.SetPartition{TopicID: second},
		&metadata.SetPartition{TopicID: second, Partition: metadata.Partition{Leader: 7, PartitionEpoch: 1}},
	}))

	require.NoError(t, err)
	assert.Equal(t, []metadata.DeletedTopic{{Name: "orders", ID: first}}, delta.Deleted)
	require.Equal(t, []metadata.PartitionRef{{Topic: image.TopicByID(second)}}, delta.Partitions)
	assert.EqualValues(t, 7, delta.Partitions[0].State().Leader)
	assert.False(t, delta.Brokers)
}

func TestBadBatchesAreErrors(t *testing.T) {
	encode := func(offset int64, r metadata.Record) []byte { return metadata.Encode(offset, 0, []metadata.Record{r}) }
	flipped := slices.Clone(encode(0, &metadata.SetProducerIDs{}))
	flipped[len(flipped)-2] ^= 1
	var foreign record.Builder
	foreign.Append(record.Record{Value: []byte("hello")})

	for _, c := range []struct {
		batch   []byte
		message string
	}{
		{flipped, "corrupt"},
		{foreign.Build(), "malformed"},
		{encode(5, &metadata.SetProducerIDs{}), "continues at offset 5"},
		{encode(0, &metadata.ChangeBroker{ID: 1}), "not registered"},
		{encode(0, &metadata.RemoveTopic{Name: "a"}), "does not exist"},
		{encode(0, &metadata.SetPartition{}), "has no place"},
	} {
		_, err := metadata.NewImage("c").Follow(c.batch)
		assert.ErrorContains(t, err, c.message)
	}
}
