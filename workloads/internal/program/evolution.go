package program

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/registry"
)

// evolution is a queue of records in Confluent's wire format. Its producers keep
// changing their schemas, and its consumers decode each record by the id that it carries.
type evolution struct {
	*queue
	registry *Registry
	checker  *checker.Schemas
	shapes   map[string]shape // by their text without white space, as a source repository has them
	authors  map[*writer]*author
	decoders map[*reader]*decoder
	drafts   int
	giveUp   time.Duration // when a reader stops waiting for the registry
}

func newEvolution(rig *Rig) *evolution {
	reach := 1
	if level := rig.Scenario.Cluster.Compatibility; level == registry.None {
		reach = 0
	} else if strings.HasSuffix(string(level), "TRANSITIVE") {
		reach = math.MaxInt
	}
	e := &evolution{
		queue: newQueue(rig), registry: rig.Registry, checker: checker.NewSchemas(rig.Operator.Process.Now, reach),
		shapes: map[string]shape{}, authors: map[*writer]*author{}, decoders: map[*reader]*decoder{}, giveUp: math.MaxInt64,
	}
	e.feed.write = func(w *writer, topic string) { e.authorOf(w).write(topic) }
	rig.polled = e.decode
	return e
}

// Prepare also writes a record in each language, so that no run ends without any.
func (e *evolution) Prepare(deadline time.Duration) error {
	if err := e.queue.Prepare(deadline); err != nil {
		return err
	}
	settings, topic := e.rig.Scenario.Producer, e.rig.Scenario.Topics[0].Name
	settings.TransactionalID = ""
	a := newAuthor(e, newWriter(e.rig.operatorInstance("operator"), settings))
	a.awaitMetadata(topic)
	for language := range languages {
		if err := errors.Join(a.warmUp(topic), a.adopt(language, newShape(languages[language], a.subject(language)))); err != nil {
			return fmt.Errorf("a schema was refused before any fault: %w", err)
		}
		a.writeIn(language, topic)
	}
	return a.producer.Flush()
}

func (e *evolution) authorOf(w *writer) *author {
	if e.authors[w] == nil {
		e.authors[w] = newAuthor(e, w)
		w.process.Go(e.authors[w].evolve)
	}
	return e.authors[w]
}

// Settle has each server show that it takes a change, and that it has all earlier ones.
func (e *evolution) Settle(deadline time.Duration) {
	e.queue.Settle(deadline)
	e.inspect(deadline)
}

// ReadAll decodes every record with servers that have rebuilt their state from the topic.
func (e *evolution) ReadAll(deadline time.Duration) {
	e.giveUp = deadline
	e.registry.restart()
	e.inspect((e.rig.Operator.Process.Now() + deadline) / 2)
	e.queue.ReadAll(deadline)
	e.rig.Report(e.checker.Anomalies()...)
}

func (e *evolution) inspect(deadline time.Duration) {
	operator, addresses := e.rig.Operator.Process, e.registry.Addresses()
	for i, address := range addresses {
		c, began := registry.NewClient(e.rig.Operator, addresses[i:i+1], e.rig.Scenario.RegistrySettings().Timeout), operator.Now()
		probe := e.nextDraft()
		for {
			_, err := e.register(c, "operator", probe)
			var versions []registry.Version
			if err == nil {
				versions, err = c.Schemas()
			}
			if err == nil {
				e.checker.Listed(address.Host, began, e.describeAll(versions))
				break
			}
			if operator.Sleep(retryPause); operator.Now() >= deadline {
				e.checker.Silent(fmt.Sprintf("%s had not registered a schema (%v)", address.Host, err))
				return
			}
		}
	}
}

// nextDraft is a shape with a subject of its own, which no record uses.
func (e *evolution) nextDraft() shape {
	e.drafts++
	return newShape(registry.Avro, "Draft"+strconv.Itoa(e.drafts))
}

// register returns the version as the client understands it: with the text that it sent.
func (e *evolution) register(c *registry.Client, name string, s shape) (checker.SchemaVersion, error) {
	schema := s.schema()
	e.shapes[withoutSpace(schema.Text)] = s
	version, err := c.Register(s.name, schema)
	version.Schema = schema
	described := e.describe(version)
	if err == nil {
		e.checker.Told(name, described)
	}
	return described, err
}

func (e *evolution) describe(v registry.Version) checker.SchemaVersion {
	described := checker.SchemaVersion{Subject: v.Subject, Version: v.Version, ID: v.ID, Text: v.Text}
	if s, known := e.shapeOf(v.Schema); known {
		described.Text, described.Fields = s.String(), s.types()
	}
	return described
}

func (e *evolution) shapeOf(schema registry.Schema) (shape, bool) {
	s, known := e.shapes[withoutSpace(schema.Text)]
	return s, known && s.language == schema.Type.OrAvro()
}

func (e *evolution) describeAll(versions []registry.Version) []checker.SchemaVersion {
	described := make([]checker.SchemaVersion, len(versions))
	for i, version := range versions {
		described[i] = e.describe(version)
	}
	return described
}

// decoder is a consumer's own client of the registry, and so its own cache.
type decoder struct {
	client *registry.Client
	rows   *registry.Serde[row]
	known  map[int32]bool
}

// decode waits for the registry for as long as that takes, as a consumer must that may skip nothing.
func (e *evolution) decode(r *reader, records []client.ConsumerRecord) {
	d := e.decoders[r]
	if d == nil {
		c := e.registry.client(r.instance)
		d = &decoder{c, registry.NewSerde[row](c, registry.Schema{}, registry.SerdeOptions{}), map[int32]bool{}}
		e.decoders[r] = d
	}
	for _, record := range records {
		id, err := registry.SchemaID(record.Value)
		if err != nil {
			continue // a warm-up or a probe, which is plain text
		}
		value, err := d.rows.Deserialize(record.Partition.Topic, record.Value)
		for ; errors.Is(err, registry.ErrUnavailable); value, err = d.rows.Deserialize(record.Partition.Topic, record.Value) {
			if r.process.Sleep(retryPause); r.stopping {
				return
			} else if r.process.Now() >= e.giveUp {
				e.checker.Silent(r.name + " had no answer from the registry")
				return
			}
		}
		if err == nil && !d.known[id] {
			schema, _ := d.client.Schema(id) // the client has it by now
			d.known[id] = true
			e.checker.Told(r.name, e.describe(registry.Version{ID: id, Schema: schema}))
		}
		e.checker.Decoded(checker.Decoding{
			Client: r.name, Record: identityOf(record.Headers), Partition: record.Partition, Offset: record.Offset, Value: show(value), Err: err,
		})
	}
}

func show(r row) string { return strings.TrimPrefix(fmt.Sprint(r), "map") }
