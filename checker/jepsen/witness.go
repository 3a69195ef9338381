package jepsen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/lines"
	"github.com/kafsim/kafsim/checker/verdict"
)

// report adds an anomaly. Each %s of the sentence takes the clause for a sighting.
func (a *analysis) report(kind checker.Kind, sentence string, witness ...sighting) {
	a.verdict.Add(kind, 1, func() verdict.Example {
		var ops []int32
		var text strings.Builder
		for i, part := range strings.Split(sentence, "%s") {
			if i > 0 {
				text.WriteString(a.clause(witness[i-1]))
				ops = append(ops, witness[i-1].op)
			}
			text.WriteString(part)
		}
		return a.example(text.String(), ops...)
	})
}

// example is about the first of the operations.
func (a *analysis) example(text string, ops ...int32) verdict.Example {
	example := verdict.Example{Witness: strings.ToUpper(text[:1]) + text[1:], Time: a.ops[ops[0]].completed.time}
	for _, index := range ops {
		example.Lines = append(example.Lines, a.ops[index].completed.line)
	}
	slices.Sort(example.Lines)
	example.Lines = slices.Compact(example.Lines)
	return example
}

// clause describes a sighting, such as "process 2 read value 7 at offset 3 of key 0 (line 12, ok)".
// One without an item stands for an assign.
func (a *analysis) clause(at sighting) string {
	o := &a.ops[at.op]
	ending := o.outcome.String()
	if o.open {
		ending = "never completed"
	}
	return fmt.Sprintf("process %d %s (line %d, %s)", a.processes[o.process], a.deed(at), o.completed.line, ending)
}

func (a *analysis) deed(at sighting) string {
	if o := &a.ops[at.op]; at.item == none {
		var keys []string
		for _, key := range a.keysIn(o.keys) {
			keys = append(keys, a.keys[key])
		}
		if o.seeks {
			return "went to the beginning of keys [" + lines.Excerpt(strings.Join(keys, " ")) + "]"
		}
		return "was assigned keys [" + lines.Excerpt(strings.Join(keys, " ")) + "]"
	}
	it := a.item(at)
	verb, preposition, place := "read", "at", "key "+lines.Excerpt(a.keys[a.keyOf(it)])
	if it.sent {
		verb, preposition = "sent", "to"
	}
	if it.offset != history.NoOffset {
		place = fmt.Sprintf("offset %d of %s", it.offset, place)
	}
	return fmt.Sprintf("%s value %s %s %s", verb, lines.Excerpt(a.valueOf(it.record)), preposition, place)
}
