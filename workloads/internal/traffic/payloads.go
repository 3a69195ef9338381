package traffic

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/kafsim/kafsim/internal/text"
	"github.com/kafsim/kafsim/sim"
)

const (
	// stampBytes at the start of each value say when its record was due.
	stampBytes = 8
	// eventBytes is more than any codec looks back, so that none finds the events repeating.
	eventBytes  = 4 << 20
	fileSizeMax = 256 << 20
)

// Payloads are the values of records. Concurrent runs may share them.
type Payloads struct {
	lines  []string // of a user's file
	events []byte   // otherwise: text, from which values of any size are cut in turn
	// Of the lines.
	mean, longest int
	checksum      uint64
}

// Events returns JSON events with ids, names, numbers and times, as a shop might log them.
func Events() *Payloads {
	random := sim.NewRand(1, "events")
	pick := func(words ...string) string { return sim.Pick(random, words) }
	events := make([]byte, 0, eventBytes+1024)
	for millis := int64(1_735_689_600_000); len(events) < eventBytes; millis += int64(random.Int(20)) {
		events = fmt.Appendf(events,
			`{"id":"%016x","time":%d,"type":"%s","user":%d,"country":"%s","device":"%s","page":"/%s/%d","quantity":%d,"price":%d.%02d,"currency":"%s"}`,
			random.Uint64(), millis, pick("page_view", "page_view", "search", "add_to_cart", "checkout", "payment"), random.Int(1_000_000),
			pick("US", "US", "DE", "GB", "FR", "IN", "BR", "JP"), pick("android", "ios", "desktop"), pick("books", "garden", "kitchen", "music", "toys"),
			random.Int(50_000), 1+random.Int(3), random.Int(200), random.Int(100), pick("USD", "USD", "EUR", "GBP"))
	}
	return &Payloads{events: events}
}

// ReadPayloads takes each line of a text file as a value.
func ReadPayloads(path string) (*Payloads, error) {
	content, err := text.ReadFile(path, fileSizeMax)
	if err != nil {
		return nil, err
	}
	p, total := &Payloads{}, 0
	for line := range strings.SplitSeq(content, "\n") {
		if strings.TrimSpace(line) != "" {
			p.lines, total = append(p.lines, line), total+max(len(line), stampBytes)
			p.longest, p.checksum = max(p.longest, len(line)), p.checksum*31+xxhash.Sum64String(line)
		}
	}
	if p.lines == nil {
		return nil, fmt.Errorf("%s has no payloads: it takes one on each line", path)
	}
	p.mean = total / len(p.lines)
	return p, nil
}

// MeanSize is that of a file's values, and zero for events.
func (p *Payloads) MeanSize() int { return p.mean }

// Fingerprint tells apart files with different values.
func (p *Payloads) Fingerprint() string { return fmt.Sprintf("%016x", p.checksum) }

// RecordSizeMax is the size of the largest value.
func (l Load) RecordSizeMax() int { return max(l.Payloads.longest, l.RecordSize()) }

// RecordSize is the mean size of the values.
func (l Load) RecordSize() int {
	if l.Payloads.mean > 0 {
		return l.Payloads.mean
	}
	return l.Scenario.Workload.RecordSize
}

// Source makes one producer's records.
type Source struct {
	load       Load
	random     *sim.Rand
	position   int
	topic      int
	key, value []byte
}

// Source begins at a place of the producer's own.
func (l Load) Source(producer int) *Source {
	random := sim.NewRand(l.Seed, "source/"+strconv.Itoa(producer))
	return &Source{load: l, random: random, position: random.Int(len(l.Payloads.lines) + len(l.Payloads.events))}
}

// Next returns a record, which is valid until the next call. The key is nil if the workload has none.
func (s *Source) Next(due time.Duration) (topic string, key, value []byte) {
	p, workload, topics := s.load.Payloads, &s.load.Scenario.Workload, s.load.Scenario.Topics
	s.value = s.value[:0]
	if p.lines != nil {
		s.position = (s.position + 1) % len(p.lines)
		s.value = append(s.value, p.lines[s.position]...)
		s.value = append(s.value, make([]byte, max(0, stampBytes-len(s.value)))...)
	}
	for p.lines == nil && len(s.value) < workload.RecordSize {
		piece := p.events[s.position:min(s.position+workload.RecordSize-len(s.value), len(p.events))]
		s.value, s.position = append(s.value, piece...), (s.position+len(piece))%len(p.events)
	}
	binary.BigEndian.PutUint64(s.value, uint64(due))
	if workload.Keys > 0 {
		s.key = strconv.AppendInt(append(s.key[:0], "key-"...), int64(s.random.Int(workload.Keys)), 10)
	}
	s.topic = (s.topic + 1) % len(topics)
	return topics[s.topic].Name, s.key, s.value
}

// DueOf reads from a value when its record was due.
func DueOf(value []byte) (due time.Duration, ok bool) {
	if len(value) < stampBytes {
		return 0, false
	}
	return time.Duration(binary.BigEndian.Uint64(value)), true
}
