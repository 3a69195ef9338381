package ksql

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
	"github.com/kafsim/kafsim/sim"
)

// What drawn input is like.
const (
	nullPercent     = 3
	deletionPercent = 10
	soughtPercent   = 30
	laggardPercent  = 5
	lagUsual        = time.Second
	lagMax          = 30 * time.Second
	itemsMax        = 3
)

// sought are the literals of a script's conditions. Drawn values come near them, or no row might pass.
type sought struct {
	words   []string
	numbers []value.Int
}

func (s *sought) note(e *syntax.Expr) {
	if e == nil {
		return
	}
	if word, isText := e.Value.(value.String); isText && word != "" && !slices.Contains(s.words, string(word)) {
		s.words = append(s.words, string(word))
	}
	if e.Form == syntax.Literal && e.Type.IsNumber() {
		whole, _ := value.Convert(e.Value, e.Type, value.Of(value.KindBigint))
		if number, fits := whole.(value.Int); fits && number > math.MinInt32 && number < math.MaxInt32 {
			s.numbers = append(s.numbers, number)
		}
	}
	for _, arg := range e.Args {
		s.note(arg)
	}
}

// Draw makes up a record for one of the script's topics. Each column takes about
// as many distinct values as there are keys, and the event lies a little before now.
func (s *Script) Draw(random *sim.Rand, topic string, keys int, nowMillis int64) Input {
	lag := lagUsual
	if random.Percent(laggardPercent) {
		lag = lagMax
	}
	source := s.sourcesOf(topic)[0]
	d := drawer{random, s.sought, max(keys, 1), value.Int(max(nowMillis-random.Between(0, lag).Milliseconds(), 0))}
	record := plan.Record{Key: d.row(source, source.Key.Fields, 0), Timestamp: int64(d.millis)}
	if source.Key.Windowed {
		record.Key = append(record.Key, d.millis-d.millis%value.Int(max(source.WindowSize.Milliseconds(), 1)))
	}
	if !source.Table || !random.Percent(deletionPercent) {
		record.Value = d.row(source, source.Value.Fields, nullPercent)
	}
	return Input{source: source, record: record}
}

type drawer struct {
	*sim.Rand
	sought
	keys   int
	millis value.Int
}

func (d drawer) row(source *plan.Source, fields []value.Field, nullChance int) value.List {
	row := make(value.List, len(fields))
	for i, field := range fields {
		switch {
		case field.Name == source.TimeColumn && source.TimeLayout != "":
			row[i] = source.TimeLayout.Format(d.millis)
		case field.Name == source.TimeColumn:
			row[i] = d.millis
		case !d.Percent(nullChance):
			row[i] = d.value(field.Type, itemsMax)
		}
	}
	return row
}

// value has fewer items the deeper it lies, so that it stays small.
func (d drawer) value(t value.Type, items int) value.Value {
	switch t.Kind {
	case value.KindBoolean:
		return value.Bool(d.Percent(50))
	case value.KindInteger, value.KindBigint:
		return d.number()
	case value.KindDecimal, value.KindDouble:
		number, _ := value.Parse(fmt.Sprintf("%d.%02d", d.number(), d.Int(100)), t) // NULL if it does not fit
		return number
	case value.KindTimestamp:
		return d.millis
	case value.KindArray:
		list := make(value.List, d.Int(items+1))
		for i := range list {
			list[i] = d.value(*t.Element, max(items-1, 1))
		}
		return list
	case value.KindMap:
		entries := value.Map{}
		for range d.Int(items + 1) {
			entries[d.word()] = d.value(*t.Element, max(items-1, 1))
		}
		return entries
	case value.KindStruct:
		fields := make(value.List, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = d.value(field.Type, items)
		}
		return fields
	default:
		return value.String(d.word())
	}
}

func (d drawer) word() string {
	if len(d.words) > 0 && d.Percent(soughtPercent) {
		return sim.Pick(d.Rand, d.words)
	}
	return fmt.Sprint("k", d.Int(d.keys))
}

func (d drawer) number() value.Int {
	if len(d.numbers) > 0 && d.Percent(soughtPercent) {
		return sim.Pick(d.Rand, d.numbers) + value.Int(d.Int(3)-1)
	}
	return value.Int(d.Int(d.keys))
}
