package ksql

import (
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/streams"
	"github.com/kafsim/kafsim/sim"
)

// InternalPrefix begins the names of a server's groups and of its own topics. No statement can name such a topic.
const InternalPrefix = plan.InternalPrefix

const commitInterval = 100 * time.Millisecond

// application is a persistent or a push query that a server runs.
type application struct {
	id       string
	query    *plan.Query
	owner    *plan.Source // that it was created with, if any
	topology *streams.Topology
	instance *streams.Instance

	stopped, ended bool
	failure        error // why it ended
	problems       int
	lastProblem    string
}

type offsets map[client.Partition]int64

// launch runs a query, whose output is for finish to add. It tells of each problem, and of why a persistent query ends.
func (x *session) launch(at syntax.Position, query *plan.Query, finish func(builder), tell func(problem string)) *application {
	if len(x.running) >= queriesMax {
		at.Refuse("%d queries run already, which is the limit: TERMINATE one", queriesMax)
	}
	a := &application{id: InternalPrefix + query.ID, query: query, topology: streams.NewTopology()}
	note := func(problem string) {
		a.problems, a.lastProblem = a.problems+1, problem
		tell(problem)
	}
	b := builder{topology: a.topology, query: query, starts: offsets{}}
	b.Schemas, b.Log = x.schemas, func(_ string, problem error) { note(problem.Error()) }
	if x.property(offsetReset) == "latest" {
		reader := x.newReader(at)
		defer reader.Close()
		for _, source := range query.Sources {
			if !source.Table {
				check(at, b.starts.addEnds(reader, source.Topic))
			}
		}
	}
	finish(b)

	settings := streams.DefaultSettings(a.id, streams.Guarantee(x.property(guarantee)))
	settings.CommitInterval, settings.ReplicationFactor, settings.SkipUndecodable = commitInterval, x.replicas, x.property(failOnUndecodable) != "true"
	settings.Consumer.Isolation = config.ReadCommitted
	var err error
	a.instance, err = streams.NewInstance(x.host, nil, a.topology, settings)
	check(at, err)
	a.instance.Observer.Skipped = func(bad *streams.UndecodableError) { note("skipped a record: " + bad.Error()) }
	x.running = append(x.running, a)
	x.host.Process.Go(func() {
		if err := a.instance.Run(); err != nil && !a.stopped {
			if a.failure = err; query.Sink != nil {
				note("stopped: " + err.Error())
			}
		}
		a.ended = true
		x.changed.Notify()
	})
	return a
}

func (s *Server) newReader(at syntax.Position) *client.Consumer {
	settings := config.DefaultConsumer()
	settings.Isolation, settings.OffsetReset, settings.APITimeout, settings.AutoCreateTopics = config.ReadCommitted, config.ResetEarliest, patience, false
	reader, err := client.NewConsumer(s.host, settings)
	check(at, err)
	return reader
}

func partitionsOf(reader *client.Consumer, topic string) (partitions []client.Partition, err error) {
	described, err := reader.PartitionsFor(topic)
	for _, partition := range described {
		partitions = append(partitions, client.Partition{Topic: topic, Index: partition.Index})
	}
	return partitions, err
}

func (o offsets) addEnds(reader *client.Consumer, topic string) error {
	partitions, err := partitionsOf(reader, topic)
	if err != nil {
		return err
	}
	ends, err := reader.EndOffsets(partitions...)
	for i, end := range ends {
		o[partitions[i]] = end
	}
	return err
}

// end stops a query, and then, in the background, deletes its internal topics and its group.
func (s *Server) end(a *application) {
	if a.stopped {
		return
	}
	a.stopped = true
	a.instance.Stop()
	s.running = slices.DeleteFunc(s.running, func(other *application) bool { return other == a })
	s.catalog.Queries = slices.DeleteFunc(s.catalog.Queries, func(query *plan.Query) bool { return query == a.query })
	process, hasEnded := s.host.Process, func() bool { return a.ended }
	process.Go(func() {
		process.Await(&s.changed, sim.Never, hasEnded)
		topics, _ := s.admin.DescribeTopics() // whatever fails here only leaves litter, since no id is used twice
		for _, topic := range topics {
			if strings.HasPrefix(topic.Name, a.id+"-") {
				_ = s.admin.DeleteTopics(topic.Name)
			}
		}
		_ = s.admin.DeleteGroups(a.id)
	})
	if a.query.Sink != nil {
		process.Await(&s.changed, process.Deadline(patience), hasEnded)
	}
}
