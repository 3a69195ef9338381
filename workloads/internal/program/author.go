package program

import (
	"strconv"
	"time"

	"github.com/kafsim/kafsim/node/registry"
)

const (
	// changeGap is a producer's average rest between two changes of a schema.
	changeGap = time.Second
	// subjectLife is how long a subject is in use, so that schemas stay small in a long run.
	subjectLife = 30 * time.Second
	// draftPercent is the share of the changes that register a schema and delete it for good, whose id must not come back.
	draftPercent = 10
)

var languages = [...]registry.Type{registry.Avro, registry.Protobuf, registry.JSONSchema}

// author is a producer with a schema in each language. All authors share the subjects, and so race for their next versions.
type author struct {
	*writer
	evolution *evolution
	client    *registry.Client
	editions  [len(languages)]*edition // nil until it has a schema in that language
}

// edition is a shape that the registry has accepted.
type edition struct {
	shape
	id   int32
	rows *registry.Serde[row]
}

func newAuthor(e *evolution, w *writer) *author {
	return &author{writer: w, evolution: e, client: e.registry.client(w.instance)}
}

func (a *author) subject(language int) string {
	return [...]string{"Order", "Payment", "Shipment"}[language] + strconv.Itoa(1+int(a.process.Now()/subjectLife))
}

// evolve is a task of its own, so that records flow while the registry is down.
func (a *author) evolve() {
	for turn := 0; a.process.Now() < a.evolution.feed.end && !a.stopping; turn++ {
		if turn >= len(languages) { // the first turns get it a schema in each
			a.process.Sleep(a.random.Between(0, 2*changeGap))
		}
		if a.change(turn % len(languages)); a.random.Percent(draftPercent) {
			a.draft()
		}
	}
}

// change proposes a successor to a subject's latest version, and takes that version if the successor is refused.
func (a *author) change(language int) {
	e, base := a.evolution, newShape(languages[language], a.subject(language))
	switch latest, err := a.client.Version(base.name, registry.Latest); {
	case err == nil:
		e.checker.Promised(a.name, e.describe(latest))
		if known, ok := e.shapeOf(latest.Schema); ok {
			base = known
		}
	case registry.CodeOf(err) != registry.SubjectNotFound:
		return
	}
	if registry.CodeOf(a.adopt(language, base.changed(a.random))) == registry.Incompatible {
		_ = a.adopt(language, base) // or else it keeps the schema that it has
	}
}

func (a *author) adopt(language int, s shape) error {
	version, err := a.evolution.register(a.client, a.name, s)
	if err == nil {
		a.evolution.checker.Promised(a.name, version)
		a.editions[language] = &edition{s, version.ID, registry.NewSerde[row](a.client, s.schema(), registry.SerdeOptions{Naming: registry.ByName})}
	}
	return err
}

// draft has a client of its own, since a deletion makes one forget the ids that it was given.
func (a *author) draft() {
	c, draft := a.evolution.registry.client(a.instance), a.evolution.nextDraft()
	if _, err := a.evolution.register(c, a.name, draft); err == nil && c.DeleteSubject(draft.name, registry.Soft) == nil {
		_ = c.DeleteSubject(draft.name, registry.Permanent) // nothing depends on it
	}
}

func (a *author) write(topic string) { a.writeIn(a.random.Int(len(languages)), topic) }

func (a *author) writeIn(language int, topic string) {
	edition := a.editions[language]
	if edition == nil {
		return
	}
	value := edition.draw(a.random)
	data, err := edition.rows.Serialize(topic, value)
	must(err) // the client remembers the id, so this does not block either
	id := a.rig.Recorder.NextRecord()
	record := a.payloads.next(topic, id)
	record.Value = data
	a.evolution.checker.Encoded(id, edition.id, show(value))
	a.sendRecord(record, nil)
}
