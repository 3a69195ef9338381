//go:build interop

package interop

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/conformance/apache"
)

const mirrorProperties = `clusters = A, B
A.bootstrap.servers = %s
B.bootstrap.servers = %s
A->B.enabled = true
B->A.enabled = true
replication.factor = 3
offset.lag.max = 0
refresh.topics.interval.seconds = 2
refresh.groups.interval.seconds = 2
emit.checkpoints.interval.seconds = 1
sync.group.offsets.enabled = true
sync.group.offsets.interval.seconds = 1
A.offset.flush.interval.ms = 1000
B.offset.flush.interval.ms = 1000
A.plugin.discovery = service_load
B.plugin.discovery = service_load
`

// site is one of two clusters, with a client that writes its lines and reads its copy of the other's.
type site struct {
	*server
	alias           string
	client          *kgo.Client
	admin           *kadm.Client
	written, copied []string
}

func openSite(t *testing.T, alias, other string) *site {
	s := &site{server: serve(t, file(t, linesScenario)), alias: alias}
	s.client = must(kgo.NewClient(kgo.SeedBrokers(s.brokers()...), kgo.MetadataMinAge(100*time.Millisecond), kgo.MetadataMaxAge(time.Second),
		kgo.DefaultProduceTopic("lines"), kgo.ConsumeTopics(other+".lines")))
	s.admin = kadm.NewClient(s.client)
	t.Cleanup(s.client.Close)
	return s
}

func (s *site) writeMore() {
	var records []*kgo.Record
	for range 100 {
		line := fmt.Sprint(s.alias, "-", len(s.written))
		s.written, records = append(s.written, line), append(records, kgo.StringRecord(line))
	}
	require.NoError(s.tb, s.client.ProduceSync(bounded(s.tb), records...).FirstErr())
}

// hasAllOf reads on, and reports whether the other site's last line has come.
func (s *site) hasAllOf(other *site) bool {
	moment, cancel := context.WithTimeout(s.tb.Context(), 10*time.Millisecond)
	defer cancel()
	for _, record := range s.client.PollFetches(moment).Records() {
		if record.Topic == other.alias+".lines" {
			s.copied = append(s.copied, string(record.Value))
		}
	}
	return slices.Contains(s.copied, other.written[len(other.written)-1])
}

// TestMirrorMakerJoinsTwoClusters mirrors both ways, through a crash at each site, and moves a group's offset across.
func TestMirrorMakerJoinsTwoClusters(t *testing.T) {
	t.Parallel()
	a, b, ctx := openSite(t, "A", "B"), openSite(t, "B", "A"), bounded(t)
	const deleted = 40 // so that a copy's offset is not its origin's
	a.writeMore()
	require.NoError(t, must(a.admin.DeleteRecords(ctx, kadm.Offsets{"lines": {0: {Topic: "lines", At: deleted}}})).Error())

	mirror := startDaemon(t, apache.MirrorMaker, file(t, fmt.Sprintf(mirrorProperties, a.bootstrap, b.bootstrap)))
	mirrorMore := func() {
		a.writeMore()
		b.writeMore()
		mirror.await("each site had the other's lines", func() bool { return a.hasAllOf(b) && b.hasAllOf(a) })
	}
	mirrorMore()

	end := int64(len(a.written))
	require.NoError(t, a.admin.CommitAllOffsets(ctx, "billing", kadm.Offsets{"lines": {0: {Topic: "lines", At: end, LeaderEpoch: -1}}}))
	mirror.await("the group's offset was translated", func() bool {
		offsets, _ := b.admin.FetchOffsets(ctx, "billing") // it is asked again
		translated, _ := offsets.Lookup("A.lines", 0)
		return b.hasAllOf(a) && translated.At == int64(len(b.copied))
	})
	mirror.await("heartbeats were mirrored", func() bool {
		ends, _ := b.admin.ListEndOffsets(ctx, "A.heartbeats") // it is asked again
		heartbeats, _ := ends.Lookup("A.heartbeats", 0)
		return heartbeats.Offset > 0
	})

	a.fault("crash", "leader", "of", "lines-0")
	b.fault("crash", "leader", "of", "A.lines-0")
	mirrorMore()
	a.fault("restart")
	b.fault("restart")
	mirrorMore()
	mirror.end(syscall.SIGTERM)

	assert.Equal(t, a.written[deleted:], firstOccurrences(b.copied))
	assert.Equal(t, b.written, firstOccurrences(a.copied))
	assert.NotContains(t, must(a.admin.ListTopics(ctx)), "B.A.lines")
	assert.NotContains(t, must(b.admin.ListTopics(ctx)), "A.B.lines")
	for _, s := range []*site{a, b} {
		assert.Equal(t, map[string]int{"crash": 1}, s.passes().Faults)
	}
}
