package client_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// transacting is a real cluster with a topic of two partitions.
type transacting struct {
	*fake
	version int8
	cluster *node.Cluster
	states  []event.TransactionState
	// coordinator is the node behind the latest of the states.
	coordinator *node.Node
	onState     func(event.TransactionState)
}

func underBothVersions(t *testing.T, program func(*testing.T, *transacting)) {
	for _, version := range []int8{1, 2} {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) {
			world := sim.NewWorld(1)
			c := &transacting{version: version, fake: &fake{t: t, world: world, network: netsim.New(world, netsim.Datacenter()), logs: make([]*fakeLog, 2)}}
			settings := config.DefaultBroker()
			settings.Transactions.Version, settings.Transactions.TopicPartitions, settings.Groups.TopicPartitions = version, 3, 3
			var err error
			c.cluster, err = node.NewCluster(world, c.network, node.Options{Brokers: 3, Controllers: 3, Config: settings, Events: c.observe})
			require.NoError(t, err)
			c.cluster.Start()
			c.host = &client.Host{Process: world.NewMachine("app", "a").Start("app"), Network: c.network, Bootstrap: c.cluster.Bootstrap()}
			c.run(func() {
				c.sleep(15 * time.Second)
				require.NoError(t, c.admin().CreateTopics(client.NewTopic{Name: topic, Partitions: 2, ReplicationFactor: 3}))
				program(t, c)
			})
		})
	}
}

func (c *transacting) observe(entry event.Entry) {
	if changed, ok := entry.Event.(event.TransactionChanged); ok {
		c.states, c.coordinator = append(c.states, changed.State), c.cluster.Nodes()[entry.Node-1]
		if c.onState != nil {
			c.onState(changed.State)
		}
	}
}

func transactional(s *config.Producer) { s.TransactionalID = "payments" }

// open returns a new producer whose transaction has written the value to both partitions.
func (c *transacting) open(value string, changes ...func(*config.Producer)) *sender {
	p := c.producer(append(changes, transactional)...)
	require.NoError(c.t, p.InitTransactions())
	p.begin(value)
	return p
}

func (s *sender) begin(value string) {
	require.NoError(s.t, s.BeginTransaction())
	s.send(0, value)
	s.send(1, value)
	require.NoError(s.t, s.Flush())
}

// visible is what a new consumer reads.
func (c *transacting) visible(level config.Isolation) (values []string) {
	reader := c.consumer(func(s *config.Consumer) { s.Isolation = level })
	defer reader.Close()
	for range 4 {
		values = append(values, reader.poll()...)
	}
	return values
}

func (c *transacting) assertCommitted(values ...string) {
	assert.ElementsMatch(c.t, append(values, values...), c.visible(config.ReadCommitted))
}

// cutOff holds back the application's bytes.
func (c *transacting) cutOff() (release func()) {
	route := netsim.Route{From: []*sim.Machine{c.host.Process.Machine()}}
	for _, n := range c.cluster.Nodes() {
		route.To = append(route.To, n.Machine())
	}
	return c.network.Clog(route)
}

func TestOnlyCommittedTransactionsAreVisible(t *testing.T) {
	underBothVersions(t, func(t *testing.T, c *transacting) {
		p := c.open("first")
		c.assertCommitted()
		require.NoError(t, p.CommitTransaction())
		p.begin("aborted")
		require.NoError(t, p.AbortTransaction())
		p.begin("last")
		require.NoError(t, p.CommitTransaction())
		c.assertCommitted("first", "last")
		assert.Len(t, c.visible(config.ReadUncommitted), 6)
	})
}

func TestAnEmptyTransactionCostsNoRequest(t *testing.T) {
	underBothVersions(t, func(t *testing.T, c *transacting) {
		p := c.producer(transactional)
		require.NoError(t, p.InitTransactions())
		for _, end := range []func() error{p.CommitTransaction, p.AbortTransaction} {
			require.NoError(t, p.BeginTransaction())
			require.NoError(t, end())
		}
		assert.Equal(t, []event.TransactionState{event.TransactionEmpty}, c.states)
	})
}

func TestCallsOutOfOrderAreRefusedAndChangeNothing(t *testing.T) {
	underBothVersions(t, func(t *testing.T, c *transacting) {
		refuses := func(p *sender, calls string) {
			for call := range strings.FieldsSeq(calls) {
				assert.ErrorIs(t, map[string]func() error{
					"init": p.InitTransactions, "begin": p.BeginTransaction, "commit": p.CommitTransaction, "abort": p.AbortTransaction,
					"send":    func() error { return p.Send(to(0, "refused"), nil) },
					"offsets": func() error { return p.SendOffsets(nil, client.GroupMetadata{GroupID: "g"}) },
				}[call](), client.ErrIllegalState, call)
			}
		}
		refuses(c.producer(), "init begin offsets commit abort")
		p := c.producer(transactional)
		refuses(p, "begin send offsets commit abort")
		require.NoError(t, p.InitTransactions())
		refuses(p, "init send offsets commit abort")
		p.begin("kept")
		refuses(p, "init begin")

		release := c.cutOff()
		err := p.CommitTransaction()
		require.ErrorIs(t, err, client.ErrTimedOut)
		assert.True(t, client.MaybeCommitted(err))
		refuses(p, "init begin send offsets abort")
		release()
		require.NoError(t, p.CommitTransaction())
		c.assertCommitted("kept")
	})
}

func TestANewProducerFencesTheOldOne(t *testing.T) {
	underBothVersions(t, func(t *testing.T, c *transacting) {
		first, second, third := c.open("first"), c.open("second"), c.open("third")
		err := first.CommitTransaction()
		require.ErrorIs(t, err, client.ErrFenced)
		assert.False(t, client.MaybeCommitted(err))
		assert.ErrorIs(t, first.BeginTransaction(), client.ErrFatal)

		second.deliver("late")
		require.ErrorIs(t, second.errors["late"], kerr.InvalidProducerEpoch)
		require.ErrorIs(t, second.CommitTransaction(), client.ErrMustAbort)
		require.ErrorIs(t, second.AbortTransaction(), client.ErrFenced)

		require.NoError(t, third.CommitTransaction())
		c.assertCommitted("third")
	})
}

func TestAFailedSendLeavesOnlyTheAbort(t *testing.T) {
	underBothVersions(t, func(t *testing.T, c *transacting) {
		p := c.open("doomed")
		p.send(0, "unsent")
		require.Error(t, p.Send(to(0, strings.Repeat("x", 2<<20)), nil))
		assert.ErrorIs(t, p.Send(to(0, "refused"), nil), client.ErrMustAbort)
		require.ErrorIs(t, p.CommitTransaction(), client.ErrMustAbort)
		require.NoError(t, p.AbortTransaction())
		assert.ErrorIs(t, p.errors["unsent"], client.ErrTransactionAborted)
		p.begin("next")
		require.NoError(t, p.CommitTransaction())
		c.assertCommitted("next")
	})
}

func TestATransactionThatTimesOutIsAborted(t *testing.T) {
	underBothVersions(t, func(t *testing.T, c *transacting) {
		p := c.open("slow", func(s *config.Producer) { s.TransactionTimeout = 5 * time.Second })
		c.sleep(16 * time.Second)
		assert.Equal(t, event.TransactionCompleteAbort, c.states[len(c.states)-1])
		err := p.CommitTransaction()
		require.ErrorIs(t, err, client.ErrFatal)
		assert.False(t, client.MaybeCommitted(err))
		c.assertCommitted()

		greedy := c.producer(transactional, func(s *config.Producer) { s.TransactionTimeout = time.Hour })
		assert.ErrorIs(t, greedy.InitTransactions(), kerr.InvalidTransactionTimeout)
	})
}

func TestCloseAbortsTheOpenTransaction(t *testing.T) {
	underBothVersions(t, func(t *testing.T, c *transacting) {
		require.NoError(t, c.open("abandoned").Close(time.Minute))
		assert.Contains(t, c.states, event.TransactionPrepareAbort)
	})
}

func TestADecisionOutlivesItsCoordinator(t *testing.T) {
	underBothVersions(t, func(t *testing.T, c *transacting) {
		p := c.open("decided")
		id, err := c.admin().TransactionCoordinator("payments")
		require.NoError(t, err)
		require.Same(t, c.coordinator, c.cluster.Nodes()[id-1])
		c.onState = func(state event.TransactionState) {
			if state == event.TransactionPrepareCommit {
				c.onState = nil
				c.world.After(0, c.coordinator.Crash)
			}
		}
		require.NoError(t, p.CommitTransaction())
		p.begin("next")
		require.NoError(t, p.CommitTransaction())
		c.assertCommitted("decided", "next")
	})
}

func TestAWriteThatArrivesAfterItsAbortIsRefused(t *testing.T) {
	underBothVersions(t, func(t *testing.T, c *transacting) {
		p := c.open("slow", func(s *config.Producer) { s.TransactionTimeout = time.Second })
		release := c.cutOff()
		p.send(0, "late")
		c.sleep(12 * time.Second)
		release()
		require.NoError(t, p.Flush())
		require.ErrorIs(t, p.errors["late"], kerr.InvalidProducerEpoch)
		assert.NotContains(t, c.visible(config.ReadUncommitted), "late")
	})
}

func TestOffsetsShareTheFateOfTheirTransaction(t *testing.T) {
	underBothVersions(t, func(t *testing.T, c *transacting) {
		member := c.consumer(func(s *config.Consumer) { s.GroupID, s.AutoCommit, s.APITimeout = "g", false, 5*time.Second })
		require.NoError(t, member.Unsubscribe())
		require.NoError(t, member.Subscribe(topic))
		for len(member.Assignment()) == 0 {
			member.poll()
		}
		at := func(offset int64) []client.Offset {
			return []client.Offset{{Partition: orders(0), Offset: offset, LeaderEpoch: -1}}
		}
		assertAt := func(offset int64) {
			committed, err := member.Committed(orders(0))
			require.NoError(t, err)
			assert.Equal(t, offset, committed[0].Offset)
		}
		p := c.open("first")
		require.NoError(t, p.SendOffsets(at(1), member.GroupMetadata()))
		_, err := member.Committed(orders(0))
		require.ErrorIs(t, err, client.ErrTimedOut, "the offset is unstable")
		require.NoError(t, p.CommitTransaction())
		assertAt(1)

		require.NoError(t, p.BeginTransaction())
		require.NoError(t, p.SendOffsets(at(2), member.GroupMetadata()))
		require.NoError(t, p.AbortTransaction())
		assertAt(1)

		stale := member.GroupMetadata()
		stale.Generation++
		p.begin("zombie")
		err = p.SendOffsets(at(3), stale)
		require.ErrorIs(t, err, client.ErrMustAbort)
		require.ErrorIs(t, err, kerr.IllegalGeneration)
		require.NoError(t, p.AbortTransaction())
		assertAt(1)
	})
}
