package syntax

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// The limits keep the recursion of the parser, and of all that walks its trees, shallow and short.
const (
	nestingMax = 100
	nodesMax   = 5000 // of an expression
	itemsMax   = 1000 // of a list
	spanMax    = 50 * 365 * 24 * time.Hour
)

// reserved are the keywords that cannot be names.
const reserved = " AND AS BETWEEN BY CASE CAST CREATE DISTINCT DROP ELSE EMIT END FALSE FROM FULL GROUP HAVING IN INNER INSERT INTO IS JOIN " +
	"LEFT LIKE LIMIT NOT NULL ON OR ORDER OUTER PARTITION RIGHT SELECT STREAM TABLE THEN TRUE UNION VALUES WHEN WHERE WINDOW WITH WITHIN "

// Parsed is a statement with its text.
type Parsed struct {
	Statement
	Text string
}

// Parse reads statements, each of which ends with a semicolon; the last need not. An error is an *Error.
func Parse(text string) (statements []Parsed, err error) {
	defer Catch(&err)
	p := &parser{scanner: scanner{Position: Position{Line: 1, Column: 1}, text: text}}
	for p.advance(); p.token.kind != tokenEnd; {
		if p.accept(";") {
			continue
		}
		start := p.token.offset
		statement := p.statement()
		statements = append(statements, Parsed{statement, strings.TrimSpace(text[start:p.token.offset]) + ";"})
		if p.token.kind != tokenEnd && !p.accept(";") {
			p.expected(`";"`)
		}
	}
	return statements, nil
}

type parser struct {
	scanner scanner
	token   token // the next one
	depth   int
}

func (p *parser) advance() (passed token) {
	passed, p.token = p.token, p.scanner.next()
	return passed
}

// sees reports whether the next token is one of the keywords or symbols.
func (p *parser) sees(texts ...string) bool {
	return (p.token.kind == tokenWord || p.token.kind == tokenSymbol) && slices.Contains(texts, p.token.text)
}

// accept passes the keywords or symbols if they come next, in that order.
func (p *parser) accept(texts ...string) bool {
	before := *p
	for _, text := range texts {
		if !p.sees(text) {
			*p = before
			return false
		}
		p.advance()
	}
	return true
}

func (p *parser) expect(texts ...string) {
	for _, text := range texts {
		if !p.accept(text) {
			p.expected(strconv.Quote(text))
		}
	}
}

func (p *parser) expected(what string) { p.token.Refuse("expected %s, but found %v", what, p.token) }

// lacks refuses a feature, if the next token is one that begins it.
func (p *parser) lacks(feature string, texts ...string) {
	if p.sees(texts...) {
		p.token.Refuse("%s not supported", feature)
	}
}

// nest guards a recursion: defer p.nest()().
func (p *parser) nest() (leave func()) {
	if p.depth++; p.depth > nestingMax {
		p.token.Refuse("this is nested more than %d deep", nestingMax)
	}
	return func() { p.depth-- }
}

func (p *parser) seesName() bool {
	return p.token.kind == tokenQuoted || p.token.kind == tokenWord && !strings.Contains(reserved, " "+p.token.text+" ")
}

func (p *parser) name(what string) Name {
	switch {
	case p.seesName():
	case p.token.kind == tokenWord:
		p.token.Refuse("expected %s, but found the keyword %s, which needs backticks to be a name", what, p.token.text)
	default:
		p.expected(what)
	}
	t := p.advance()
	return Name{t.Position, t.text}
}

func (p *parser) text(what string) Name {
	if p.token.kind != tokenString {
		p.expected(what + " in single quotes")
	}
	t := p.advance()
	return Name{t.Position, t.text}
}

func (p *parser) whole() int {
	number, err := strconv.ParseUint(p.token.text, 10, 31)
	if p.token.kind != tokenNumber || err != nil {
		p.expected("a whole number below 2147483648")
	}
	p.advance()
	return int(number)
}

func (p *parser) span() time.Duration {
	at := p.token.Position
	count := time.Duration(p.whole())
	unit := map[string]time.Duration{
		"MILLISECOND": time.Millisecond, "SECOND": time.Second, "MINUTE": time.Minute, "HOUR": time.Hour, "DAY": 24 * time.Hour,
	}[strings.TrimSuffix(p.token.text, "S")]
	if p.token.kind != tokenWord || unit == 0 {
		p.expected("MILLISECONDS, SECONDS, MINUTES, HOURS or DAYS")
	}
	if p.advance(); count > spanMax/unit {
		at.Refuse("this is longer than 50 years")
	}
	return count * unit
}

// Span reads one, such as 5 MINUTES, from a string's content.
func Span(text Name) time.Duration {
	p := &parser{scanner: scanner{Position: Position{text.Line, text.Column + 1}, text: text.Text}}
	p.advance()
	span := p.span()
	if p.token.kind != tokenEnd {
		p.expected("the end of the string")
	}
	return span
}

// list reads one item or more, with commas between.
func list[Item any](p *parser, item func() Item) []Item {
	items := []Item{item()}
	for p.accept(",") {
		if len(items) == itemsMax {
			p.token.Refuse("a list may have at most %d items", itemsMax)
		}
		items = append(items, item())
	}
	return items
}

// enclosed reads a list, which may be empty, between brackets.
func enclosed[Item any](p *parser, opening, closing string, item func() Item) (items []Item) {
	if p.expect(opening); !p.sees(closing) {
		items = list(p, item)
	}
	if !p.accept(closing) {
		p.expected(`"," or "` + closing + `"`)
	}
	return items
}
