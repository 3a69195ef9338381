package syntax

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd    tokenKind = iota
	tokenWord             // a keyword or a name, in upper case
	tokenQuoted           // a name in quotes, as written
	tokenString
	tokenNumber
	tokenSymbol
)

type token struct {
	Position
	kind   tokenKind
	text   string
	offset int // in bytes
}

func (t token) String() string {
	switch t.kind {
	case tokenEnd:
		return "the end of the text"
	case tokenString:
		return fmt.Sprintf("the string %.40q", t.text)
	default:
		return fmt.Sprintf("%.40q", t.text)
	}
}

var (
	numberPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)
	wordPattern   = regexp.MustCompile(`^\w[\w@]*`)
	symbolPattern = regexp.MustCompile(`^(<>|!=|<=|>=|->|=>|:=|\|\||[-+*/%=<>()\[\],;.])`)
)

type scanner struct {
	Position
	text   string
	offset int
}

func (s *scanner) rest() string { return s.text[s.offset:] }

func (s *scanner) take(size int) string {
	taken := s.rest()[:size]
	for _, r := range taken {
		if s.Column++; r == '\n' {
			s.Line, s.Column = s.Line+1, 1
		}
	}
	s.offset += size
	return taken
}

// What a text lacks that may yet be continued.
const (
	openComment = "this comment is never closed: it needs */"
	openQuote   = "this quote is never closed"
)

func (s *scanner) skipBlanks() {
	for {
		s.take(len(s.rest()) - len(strings.TrimLeftFunc(s.rest(), unicode.IsSpace)))
		switch rest := s.rest(); {
		case strings.HasPrefix(rest, "--"):
			comment, _, _ := strings.Cut(rest, "\n")
			s.take(len(comment))
		case strings.HasPrefix(rest, "/*"):
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				s.Refuse(openComment)
			}
			s.take(length + len("/**/"))
		default:
			return
		}
	}
}

func (s *scanner) next() token {
	s.skipBlanks()
	t, rest := token{Position: s.Position, offset: s.offset}, s.rest()
	if rest == "" {
		return t
	}
	number, word, symbol := numberPattern.FindString(rest), wordPattern.FindString(rest), symbolPattern.FindString(rest)
	switch first, _ := utf8.DecodeRuneInString(rest); {
	case first == '\'':
		t.kind, t.text = tokenString, s.quoted()
	case first == '`' || first == '"':
		if t.kind, t.text = tokenQuoted, s.quoted(); t.text == "" {
			t.Refuse("a name cannot be empty")
		}
	case number != "" && len(number) >= len(word):
		t.kind, t.text = tokenNumber, s.take(len(number))
	case word != "":
		t.kind, t.text = tokenWord, strings.ToUpper(s.take(len(word)))
	case symbol != "":
		t.kind, t.text = tokenSymbol, s.take(len(symbol))
	case strings.HasPrefix(rest, "${"):
		t.Refuse("variables are not supported")
	case strings.ContainsRune("‘’“”", first):
		t.Refuse("%c is a typographic quote: write ' around a string, and ` around a name", first)
	case unicode.IsLetter(first):
		t.Refuse("a name with %q in it needs backticks around it", first)
	default:
		t.Refuse("unexpected character %q", first)
	}
	return t
}

// quoted reads up to the closing quote. A doubled quote stands for itself.
func (s *scanner) quoted() string {
	start := s.Position
	quote := s.take(1)
	var content strings.Builder
	for {
		length := strings.Index(s.rest(), quote)
		if length < 0 {
			start.Refuse(openQuote)
		}
		content.WriteString(s.take(length))
		if s.take(1); !strings.HasPrefix(s.rest(), quote) {
			break
		}
		content.WriteString(s.take(1))
	}
	if !utf8.ValidString(content.String()) {
		start.Refuse("this is not text in UTF-8")
	}
	return content.String()
}

// Complete reports whether more text is not needed: the last statement has its semicolon, or none could mend it.
func Complete(text string) bool {
	var err error
	last := token{kind: tokenSymbol, text: ";"}
	func() {
		defer Catch(&err)
		s := scanner{text: text}
		for t := s.next(); t.kind != tokenEnd; t = s.next() {
			last = t
		}
	}()
	if err != nil {
		return !strings.HasSuffix(err.Error(), openComment) && !strings.HasSuffix(err.Error(), openQuote)
	}
	return last.kind == tokenSymbol && last.text == ";"
}
