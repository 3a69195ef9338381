// Package notation reads Kafka requests from one line of text, and writes answers as one.
//
// A line is Name=value pairs, with the field names of package kmsg. A list is
// [a b] and a structure {Name=value}. A list of one structure needs neither:
// its fields are named as if they were their parent's. What differs from run to
// run has a name that begins with $; see Names.
package notation

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

type pair struct {
	name  string
	value value
}

type value struct {
	opening byte // [ for items, { for pairs, and " or nothing for a word
	word    string
	items   []value
	pairs   []pair
}

func (v value) isNull() bool { return v.opening == 0 && v.word == "null" }

// list takes a lone value for a list of one.
func (v value) list() []value {
	if v.opening == '[' {
		return v.items
	}
	return []value{v}
}

type parser struct{ rest string }

func parse(line string) ([]pair, error) {
	p := parser{line + "}"}
	pairs, err := p.pairs()
	if err == nil && p.rest != "" {
		err = errors.New("a } closes nothing")
	}
	return pairs, err
}

func (p *parser) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " "), token)
	return found
}

func (p *parser) word(ends string) string {
	end := strings.IndexAny(p.rest+" ", ends)
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return word
}

func (p *parser) pairs() (pairs []pair, err error) {
	for !p.take("}") {
		next := pair{name: p.word(" =[]{}")}
		if !p.take("=") {
			return nil, fmt.Errorf("expected Name=value at %q", next.name+strings.TrimSuffix(p.rest, "}"))
		}
		if next.value, err = p.value(); err != nil {
			return nil, err
		}
		pairs = append(pairs, next)
	}
	return pairs, nil
}

func (p *parser) value() (value, error) {
	switch {
	case p.take("{"):
		pairs, err := p.pairs()
		return value{opening: '{', pairs: pairs}, err
	case p.take("["):
		list := value{opening: '['}
		for !p.take("]") {
			item, err := p.value()
			if err != nil {
				return list, err
			}
			list.items = append(list.items, item)
		}
		return list, nil
	}
	if quoted, err := strconv.QuotedPrefix(p.rest); err == nil {
		p.rest = p.rest[len(quoted):]
		word, err := strconv.Unquote(quoted)
		return value{opening: '"', word: word}, err
	}
	if word := p.word(" []{}"); word != "" {
		return value{word: word}, nil
	}
	return value{}, fmt.Errorf("expected a value at %q", strings.TrimSuffix(p.rest, "}"))
}

// repeatMin is the length from which a run of one letter is written as x*100.
const repeatMin = 20

func (v value) text() string {
	if letter, count, ok := strings.Cut(v.word, "*"); ok && v.opening == 0 && len(letter) == 1 {
		if times, err := strconv.ParseUint(count, 10, 31); err == nil {
			return strings.Repeat(letter, int(times))
		}
	}
	return v.word
}

func quote(text string) string {
	quoted := strconv.Quote(text)
	switch {
	case len(text) >= repeatMin && strings.Trim(text, text[:1]) == "":
		return text[:1] + "*" + strconv.Itoa(len(text))
	case text == "" || text == "null" || strings.ContainsAny(text, " []{}*") || len(quoted) != len(text)+2:
		return quoted
	}
	return text
}
