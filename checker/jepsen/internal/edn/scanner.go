// Package edn walks through EDN text, as Clojure prints it, without building values.
package edn

import (
	"errors"
	"fmt"
	"io"
)

const (
	depthMax      = 200
	plainDepthMax = 3  // it bounds how often a failed shortcut scans a byte again
	digitsSafe    = 18 // so many cannot overflow
)

// Scanner is a place in a text. After an error it is at the end of the text.
type Scanner struct {
	text []byte
	at   int
	err  error
}

// NewScanner starts at the beginning of text.
func NewScanner(text []byte) Scanner { return Scanner{text: text} }

// Err returns the first error. It is io.ErrUnexpectedEOF if the text ended within a value.
func (s *Scanner) Err() error { return s.err }

// Fail stops the scanner with an error, unless it has one.
func (s *Scanner) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.at = len(s.text)
}

// Done tells whether no value is left.
func (s *Scanner) Done() bool {
	s.skipBlanks(0)
	return s.at == len(s.text)
}

// Peek returns the first byte of the next value, or zero at the end.
func (s *Scanner) Peek() byte {
	if s.Done() {
		return 0
	}
	return s.text[s.at]
}

// Next passes over one value, and returns its text.
func (s *Scanner) Next() []byte {
	s.skipBlanks(0)
	from := s.at
	if s.skipValue(0); s.err != nil {
		return nil
	}
	return s.text[from:s.at]
}

// EnterSequence steps into a vector, a list or a set, if one is next.
func (s *Scanner) EnterSequence() bool {
	switch first := s.Peek(); {
	case first == '[' || first == '(':
		s.at++
	case first == '#' && s.second() == '{':
		s.at += 2
	default:
		return false
	}
	return true
}

// EnterMap steps into a map, if one is next. It ignores a record's tag.
func (s *Scanner) EnterMap() bool {
	if s.Peek() == '#' && s.second() != '{' {
		s.skipAtom()
		if s.Done() {
			s.Fail(io.ErrUnexpectedEOF)
		}
	}
	if s.Peek() != '{' {
		return false
	}
	s.at++
	return true
}

// More tells whether the collection that was entered has another element, and
// steps out if not. It takes any closing bracket: only Next matches them.
func (s *Scanner) More() bool {
	if s.Done() {
		s.Fail(io.ErrUnexpectedEOF)
		return false
	}
	if isClosing(s.text[s.at]) {
		s.at++
		return false
	}
	return true
}

// PlainPair passes over a vector of two short natural numbers, if one starts right
// here. Such pairs are most of a history.
func (s *Scanner) PlainPair() (first, second int64, ok bool) {
	if s.at == len(s.text) || s.text[s.at] != '[' {
		return 0, 0, false
	}
	first, at := s.natural(s.at+1, ' ')
	if at > 0 {
		second, at = s.natural(at, ']')
	}
	if at > 0 {
		s.at = at
	}
	return first, second, at > 0
}

// natural reads digits and the byte that must end them. It returns where they end, or zero.
func (s *Scanner) natural(from int, ending byte) (number int64, next int) {
	for i, b := range s.text[from:min(len(s.text), from+digitsSafe+1)] {
		if b == ending && i > 0 {
			return number, from + i + 1
		} else if b-'0' > 9 {
			break
		}
		number = number*10 + int64(b-'0')
	}
	return 0, 0
}

func isClosing(b byte) bool { return b == ']' || b == '}' || b == ')' }

// endsAtom is set for the bytes that cannot be part of a number, a keyword or a symbol.
var endsAtom = func() (set [256]bool) {
	for b := range ' ' {
		set[b] = true
	}
	for _, b := range ` ,[]{}()";` {
		set[b] = true
	}
	return set
}()

func (s *Scanner) second() byte {
	if s.at+1 < len(s.text) {
		return s.text[s.at+1]
	}
	return 0
}

// skipBlanks makes no call for the many values that follow no blank.
func (s *Scanner) skipBlanks(depth int) {
	if s.at < len(s.text) && mayBeBlank[s.text[s.at]] {
		s.skipFiller(depth)
	}
}

var mayBeBlank = [256]bool{' ': true, ',': true, '\t': true, ';': true, '#': true}

func (s *Scanner) skipFiller(depth int) {
	for s.at < len(s.text) {
		switch b := s.text[s.at]; {
		case b == ' ' || b == ',' || b == '\t':
			s.at++
		case b == ';':
			s.at = len(s.text)
		case b == '#' && s.second() == '_':
			s.at += 2
			s.skipInner(depth)
		default:
			return
		}
	}
}

// skipInner passes over the value that a tag or a discard mark applies to.
func (s *Scanner) skipInner(depth int) {
	if depth < depthMax {
		s.skipBlanks(depth + 1)
	}
	s.skipValue(depth + 1)
}

func (s *Scanner) skipValue(depth int) {
	switch {
	case depth > depthMax:
		s.Fail(fmt.Errorf("values are nested more than %d deep", depthMax))
		return
	case s.at == len(s.text):
		s.Fail(io.ErrUnexpectedEOF)
		return
	}
	switch first := s.text[s.at]; first {
	case '[':
		if !s.skipPlainVector(depth) {
			s.skipCollection(']', depth)
		}
	case '(':
		s.skipCollection(')', depth)
	case '{':
		if s.skipCollection('}', depth)%2 != 0 {
			s.Fail(errors.New("a map has a key without a value"))
		}
	case '"':
		s.skipString()
	case '#':
		s.skipDispatch(depth)
	case '\\':
		s.at = min(s.at+2, len(s.text))
		s.skipAtom()
	default:
		if endsAtom[first] {
			s.Fail(fmt.Errorf("unexpected %q", first))
		}
		s.skipAtom()
	}
}

func (s *Scanner) skipDispatch(depth int) {
	switch s.second() {
	case '{':
		s.at++
		s.skipCollection('}', depth)
	case '#', '\'': // ##Inf, and a var
		s.skipAtom()
	default: // a tag, the namespace of a map, or a regular expression
		s.skipAtom()
		s.skipInner(depth)
	}
}

func (s *Scanner) skipCollection(closing byte, depth int) (elements int) {
	s.at++
	for ; s.err == nil; elements++ {
		if s.skipBlanks(depth); s.at < len(s.text) && s.text[s.at] == closing {
			s.at++
			break
		}
		s.skipValue(depth + 1)
	}
	return elements
}

// isPlain is set for the bytes of numbers, keywords and blanks, which need no checking.
var isPlain = func() (set [256]bool) {
	for _, b := range "0123456789 ,:-abcdefghijklmnopqrstuvwxyz" {
		set[b] = true
	}
	return set
}()

// skipPlainVector passes over a vector that holds only plain bytes and such vectors, as most of a history does.
func (s *Scanner) skipPlainVector(depth int) bool {
	open := 0
	for i, b := range s.text[s.at:] {
		switch {
		case isPlain[b]:
		case b == '[' && depth+open < depthMax && open < plainDepthMax:
			open++
		case b != ']':
			return false
		case open == 1:
			s.at += i + 1
			return true
		default:
			open--
		}
	}
	return false
}

func (s *Scanner) skipString() {
	for s.at++; s.at < len(s.text); s.at++ {
		switch s.text[s.at] {
		case '\\':
			s.at++
		case '"':
			s.at++
			return
		}
	}
	s.Fail(io.ErrUnexpectedEOF)
}

func (s *Scanner) skipAtom() {
	at := s.at
	for at < len(s.text) && !endsAtom[s.text[at]] {
		at++
	}
	s.at = at
}
