package registry_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/sim"
)

func TestAFollowerForwardsWritesAndThenHasThem(t *testing.T) {
	visit(t, 3, nil, func(s *site) {
		_, followers := s.roles()
		c := s.client(followers[0])
		assert.EqualValues(t, 1, must(c.Register("a", named("A"))).ID)
		assert.Equal(t, []string{"a"}, must(c.Subjects()))
		assert.Equal(t, named("A"), must(s.client(followers[1]).Schema(1)))
	})
}

func TestAFollowerThatIsBehindDoesNotDenyASchema(t *testing.T) {
	visit(t, 2, nil, func(s *site) {
		leader, followers := s.roles()
		s.cutFromKafka(followers[0])
		id := must(s.client(leader).Register("a", named("A"))).ID
		assert.Empty(t, must(s.client(followers[0]).Subjects()))
		assert.Equal(t, named("A"), must(s.client(followers[0]).Schema(id)))
	})
}

func (s *site) cutFromKafka(server *server) (release func()) {
	route := netsim.Route{From: []*sim.Machine{server.process.Machine()}}
	for _, n := range s.cluster.Nodes() {
		route.To = append(route.To, n.Machine())
	}
	return s.network.Clog(route, route.Reverse())
}

func TestAnotherServerTakesOver(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(*server)
		within time.Duration
	}{
		"after a crash": {func(s *server) { s.process.Kill() }, 20 * time.Second},
		"after a stop":  {func(s *server) { s.Stop() }, 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			visit(t, 3, nil, func(s *site) {
				must(s.client().Register("a", named("A")))
				old, _ := s.roles()
				c.end(old)
				ended := s.world.Now()
				assert.EqualValues(t, 2, must(s.client().Register("b", named("B"))).ID)
				assert.Less(t, s.world.Now()-ended, c.within)
				leader, _ := s.roles()
				assert.NotSame(t, old, leader)
				assert.NoError(t, old.failure)
			})
		})
	}
}

// The old leader's write is on its way while the new leader gives out the same id.
func TestOnlyFencingKeepsADeposedLeaderOut(t *testing.T) {
	for _, unfenced := range []bool{false, true} {
		visit(t, 2, func(s *registry.Settings) { s.Unfenced = unfenced }, func(s *site) {
			old, followers := s.roles()
			release := s.cutFromKafka(old)
			_, err := registry.NewClient(s.app, []netsim.Address{old.Address()}, time.Second).Register("late", named("Late"))
			require.ErrorIs(t, err, registry.ErrUnavailable)
			id := must(s.client(followers[0]).Register("a", named("A"))).ID
			release()
			s.sleep(time.Minute)
			want := map[bool]registry.Schema{false: named("A"), true: named("Late")}[unfenced]
			assert.Equal(t, want, must(s.client().Schema(id)))
			s.roles()
		})
	}
}

func TestNoIDComesBackOnceCompactionHasErasedItsSchema(t *testing.T) {
	eager := func(s *registry.Settings) {
		s.TopicSettings = map[string]string{"segment.ms": "1000", "min.cleanable.dirty.ratio": "0.01", "delete.retention.ms": "1000"}
	}
	visit(t, 1, eager, func(s *site) {
		c := s.client()
		must(c.Register("kept", named("Kept")))
		must(c.Register("gone", named("Gone")))
		require.NoError(t, c.DeleteSubject("gone", registry.Soft))
		require.NoError(t, c.DeleteSubject("gone", registry.Permanent))
		for range 5 {
			s.sleep(20 * time.Second)
			require.NoError(t, c.SetCompatibility("", registry.Full))
		}
		reader := must(client.NewConsumer(s.app, config.DefaultConsumer()))
		require.NoError(t, reader.Assign(client.Partition{Topic: registry.Topic}))
		require.NoError(t, reader.SeekToBeginning())
		var keys []string
		for _, record := range must(reader.Poll(time.Minute)) {
			assert.NotContains(t, string(record.Key), "gone")
			keys = append(keys, string(record.Key))
		}
		assert.Contains(t, keys, `{"keytype":"SCHEMA","subject":"kept","version":1,"magic":1}`)

		s.servers[0].process.Kill()
		s.start(0)
		assert.EqualValues(t, 3, must(c.Register("new", named("New"))).ID)
		assert.Equal(t, []string{"kept", "new"}, must(c.Subjects()))
	})
}

func TestAnUnfitTopicIsRefused(t *testing.T) {
	visit(t, 1, nil, func(s *site) {
		admin := must(client.NewAdmin(s.app, s.settings.Client, time.Minute))
		require.NoError(t, admin.CreateTopics(client.NewTopic{Name: "plain", Partitions: 1}))
		s.servers[0].process.Kill()
		s.settings.Topic = "plain"
		s.start(0)
		s.sleep(5 * time.Second)
		assert.ErrorContains(t, s.servers[0].failure, "cleanup.policy=compact")

		_, err := registry.NewServer(s.app, registry.Settings{})
		assert.ErrorContains(t, err, "DefaultSettings")
	})
}
