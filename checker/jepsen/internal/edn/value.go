package edn

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/kafsim/kafsim/checker/internal/lines"
)

// Integer returns the number that a value is, if it is an integer of 64 bits.
func Integer(value []byte) (number int64, ok bool) {
	if len(value) == 0 || value[0] > '9' {
		return 0, false
	}
	for i, b := range value {
		if b < '0' || b > '9' || i == digitsSafe {
			number, err := strconv.ParseInt(string(bytes.TrimSuffix(value, []byte("N"))), 10, 64)
			return number, err == nil
		}
		number = number*10 + int64(b-'0')
	}
	return number, true
}

// Text returns the content of a string, the name of a keyword, and any other value as it is written.
func Text(value string) string {
	var content string
	// EDN's escapes are among JSON's.
	if strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &content) == nil {
		return content
	}
	return strings.TrimPrefix(value, ":")
}

// Quote writes a string, with all that is not printable escaped.
func Quote(text string) string {
	var quoted strings.Builder
	quoted.WriteByte('"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case unicode.IsGraphic(r):
			quoted.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&quoted, `\u%04x`, unit)
			}
		}
	}
	return quoted.String() + `"`
}

var (
	keywordPattern     = regexp.MustCompile(`^[A-Za-z][\w.?-]*$`)
	numberStartPattern = regexp.MustCompile(`^[+-]?\d`)
	numberPattern      = regexp.MustCompile(`^[+-]?(\d+(N|/\d+|(\.\d*)?([eE][+-]?\d+)?M?)|0x[[:xdigit:]]+)$`)
)

// Keyword writes a name as a keyword, or as a string if it cannot be one.
func Keyword(name string) string {
	if keywordPattern.MatchString(name) {
		return ":" + name
	}
	return Quote(name)
}

// Canonical spells a value that Next returned in the one way that all values equal to it share.
func Canonical(value []byte) (string, error) {
	s := NewScanner(value)
	return s.canonical(), s.err
}

func (s *Scanner) canonical() string {
	switch first := s.Peek(); {
	case first == '{':
		s.EnterMap()
		var entries []string
		for s.More() {
			entries = append(entries, s.canonical()+" "+s.canonical())
		}
		slices.Sort(entries)
		return "{" + strings.Join(entries, ", ") + "}"
	case s.EnterSequence():
		var elements []string
		for s.More() {
			elements = append(elements, s.canonical())
		}
		if first != '#' {
			return "[" + strings.Join(elements, " ") + "]"
		}
		slices.Sort(elements)
		return "#{" + strings.Join(elements, " ") + "}"
	case first == '"':
		return Quote(Text(string(s.Next())))
	}
	atom := s.Next()
	if number, ok := Integer(atom); ok {
		return strconv.FormatInt(number, 10)
	}
	if numberStartPattern.Match(atom) && !numberPattern.Match(atom) {
		s.Fail(fmt.Errorf("%s is not a number", lines.Excerpt(atom)))
	}
	return string(atom)
}
