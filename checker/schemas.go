package checker

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

// SchemaVersion is what a registry said of a schema. An answer about an id alone has no Subject.
type SchemaVersion struct {
	Subject     string
	Version, ID int32
	Text        string            // in any form that is equal for equal schemas alone
	Fields      map[string]string // the type of each
}

func (v SchemaVersion) String() string { return fmt.Sprintf("version %d of %s", v.Version, v.Subject) }

// Decoding is one attempt to read a record with the schema that its id stands for.
type Decoding struct {
	Client    string
	Record    history.RecordID
	Partition event.Partition
	Offset    int64
	Value     string
	Err       error // a refusal, not the lack of an answer
}

// Schemas judges a schema registry by what its clients are told, as that happens.
type Schemas struct {
	clock     func() time.Duration
	reach     int
	meanings  map[int32]testimony // the first about each id
	promised  []testimony
	written   map[history.RecordID]encoding
	reported  map[string]bool
	anomalies []Anomaly
}

type testimony struct {
	SchemaVersion
	client string
	time   time.Duration
}

type encoding struct {
	id    int32
	value string
}

// NewSchemas returns a checker for a registry that compares a new version with up to reach earlier ones.
func NewSchemas(clock func() time.Duration, reach int) *Schemas {
	return &Schemas{clock: clock, reach: reach, meanings: map[int32]testimony{}, written: map[history.RecordID]encoding{}, reported: map[string]bool{}}
}

// Anomalies lists what has been found so far.
func (s *Schemas) Anomalies() []Anomaly { return s.anomalies }

// Told takes an answer that ties an id to a schema.
func (s *Schemas) Told(client string, v SchemaVersion) {
	switch first, known := s.meanings[v.ID]; {
	case !known:
		s.meanings[v.ID] = testimony{v, client, s.clock()}
	case first.Text != v.Text:
		s.reportOnce(ReusedSchemaID, SchemaVersion{ID: v.ID}, "At %v %s was told that id %d is %s, but at %v %s that it is %s.",
			rounded(first.time), first.client, v.ID, first.Text, rounded(s.clock()), client, v.Text)
	}
}

// Promised is Told for a version that nobody will delete, and that must therefore last.
func (s *Schemas) Promised(client string, v SchemaVersion) {
	s.Told(client, v)
	s.promised = append(s.promised, testimony{v, client, s.clock()})
}

// Listed takes all of a server's versions, in order. It must have all that was promised before a time.
func (s *Schemas) Listed(server string, currentAt time.Duration, versions []SchemaVersion) {
	listed := map[string]SchemaVersion{}
	for i, v := range versions {
		s.Told("a client of "+server, v)
		listed[v.String()] = v
		for _, earlier := range versions[i-min(i, s.reach) : i] {
			if field := clash(earlier, v); earlier.Subject == v.Subject && field != "" {
				s.reportOnce(IncompatibleSchema, v, "%s holds %v, whose field %s is a %s, although it is a %s in version %d.",
					server, v, field, v.Fields[field], earlier.Fields[field], earlier.Version)
			}
		}
	}
	for _, p := range s.promised {
		found, present := listed[p.String()]
		if p.time >= currentAt || present && found.ID == p.ID && found.Text == p.Text {
			continue
		}
		instead := "no such version"
		if present {
			instead = fmt.Sprintf("%s there, with id %d", found.Text, found.ID)
		}
		s.reportOnce(LostSchema, p.SchemaVersion, "At %v %s was told that %s is %v, with id %d, but in the end %s has %s.",
			rounded(p.time), p.client, p.Text, p.SchemaVersion, p.ID, server, instead)
	}
}

// clash names a field that has another type in each version, if there is one.
func clash(a, b SchemaVersion) string {
	for _, field := range slices.Sorted(maps.Keys(a.Fields)) {
		if other, shared := b.Fields[field]; shared && other != a.Fields[field] {
			return field
		}
	}
	return ""
}

// Encoded takes the value of a record that is about to be sent, and the id that it carries.
func (s *Schemas) Encoded(record history.RecordID, id int32, value string) {
	s.written[record] = encoding{id, value}
}

// Decoded takes what a consumer made of a record that was Encoded.
func (s *Schemas) Decoded(d Decoding) {
	sent := s.written[d.Record]
	if d.Err == nil && d.Value == sent.value {
		return
	}
	outcome := "decoded it as " + d.Value
	if d.Err != nil {
		outcome = "could not decode it: " + d.Err.Error()
	}
	s.report(fmt.Sprint(d.Record), Anomaly{
		Kind: UndecodableWrite, Partition: d.Partition, Offset: d.Offset, OffsetLast: d.Offset, Schema: &SchemaVersion{ID: sent.id},
		Detail: fmt.Sprintf("Record %d, at offset %d of %v, was written as %s with id %d, but %s %s.", d.Record, d.Offset, d.Partition, sent.value, sent.id, d.Client, outcome),
	})
}

// Silent notes that the registry had not done something in time, although the faults had ended.
func (s *Schemas) Silent(what string) {
	s.report(what, Anomaly{
		Kind: Stuck, Offset: history.NoOffset, OffsetLast: history.NoOffset, Schema: &SchemaVersion{},
		Detail: fmt.Sprintf("%s by %v, although the faults had ended.", what, rounded(s.clock())),
	})
}

func (s *Schemas) reportOnce(kind Kind, about SchemaVersion, format string, arguments ...any) {
	s.report(fmt.Sprint(about, about.ID), Anomaly{
		Kind: kind, Offset: history.NoOffset, OffsetLast: history.NoOffset, Schema: &about, Detail: fmt.Sprintf(format, arguments...),
	})
}

// report keeps the first anomaly of a kind about one thing, since every client may meet it.
func (s *Schemas) report(thing string, a Anomaly) {
	if key := string(a.Kind) + " " + thing; !s.reported[key] {
		a.Count, a.Time = 1, s.clock()
		s.reported[key], s.anomalies = true, append(s.anomalies, a)
	}
}
