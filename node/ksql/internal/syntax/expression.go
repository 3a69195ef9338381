package syntax

import (
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

func node(at Position, form Form, text string, args ...*Expr) *Expr {
	e := &Expr{Position: at, Form: form, Text: text, Args: args, size: 1}
	for _, arg := range args {
		if e.size += arg.size; e.size > nodesMax {
			at.Refuse("this expression has more than %d parts", nodesMax)
		}
	}
	return e
}

func literal(at Position, v value.Value, t value.Type) *Expr {
	return &Expr{Position: at, Form: Literal, Value: v, Type: t, size: 1}
}

func (p *parser) expression() *Expr {
	defer p.nest()()
	return p.chain(func() *Expr { return p.chain(p.negation, "AND") }, "OR")
}

// chain reads operands with operators between them that associate to the left.
func (p *parser) chain(operand func() *Expr, operators ...string) *Expr {
	left := operand()
	for p.sees(operators...) {
		operator := p.advance()
		left = node(operator.Position, Operator, operator.text, left, operand())
	}
	return left
}

func (p *parser) negation() *Expr {
	if at := p.token.Position; p.accept("NOT") {
		defer p.nest()()
		return node(at, Operator, "NOT", p.negation())
	}
	return p.predicate()
}

func (p *parser) predicate() *Expr {
	left := p.operand()
	at := p.token.Position
	apply := func(operator string, args ...*Expr) *Expr { return node(at, Operator, operator, args...) }
	if p.sees("=", "<>", "!=", "<", "<=", ">", ">=") {
		return apply(strings.Replace(p.advance().text, "!=", "<>", 1), left, p.operand())
	}
	is, negated := p.accept("IS"), p.accept("NOT")
	switch {
	case is && p.accept("NULL"):
		left = apply("IS NULL", left)
	case is && p.accept("DISTINCT", "FROM"):
		left = apply("IS DISTINCT FROM", left, p.operand())
	case is:
		p.expected("NULL or DISTINCT FROM")
	case p.accept("BETWEEN"):
		low := p.operand()
		p.expect("AND")
		left = apply("AND", apply(">=", left, low), apply("<=", left, p.operand()))
	case p.accept("IN"):
		p.expect("(")
		left = anyOf(at, left, list(p, p.expression))
		p.expect(")")
	case p.accept("LIKE"):
		pattern, escape := p.operand(), Name{Position: at}
		if p.accept("ESCAPE") {
			if escape = p.text("a character"); len([]rune(escape.Text)) != 1 {
				escape.Refuse("ESCAPE needs one character")
			}
		}
		left = node(at, Call, "LIKE", left, pattern, literal(at, value.String(escape.Text), value.Of(value.KindString)))
	case negated:
		p.expected("BETWEEN, IN or LIKE")
	}
	if negated {
		return apply("NOT", left)
	}
	return left
}

func anyOf(at Position, subject *Expr, candidates []*Expr) *Expr {
	if half := len(candidates) / 2; half > 0 {
		return node(at, Operator, "OR", anyOf(at, subject, candidates[:half]), anyOf(at, subject, candidates[half:]))
	}
	return node(candidates[0].Position, Operator, "=", subject, candidates[0])
}

func (p *parser) operand() *Expr {
	product := func() *Expr { return p.chain(p.signed, "*", "/", "%") }
	return p.chain(func() *Expr { return p.chain(product, "+", "-") }, "||")
}

func (p *parser) signed() *Expr {
	if !p.sees("-", "+") {
		return p.selection()
	}
	defer p.nest()()
	sign := p.advance()
	if p.token.kind == tokenNumber {
		return number(sign.Position, sign.text+p.advance().text)
	}
	return node(sign.Position, Operator, sign.text, p.signed())
}

func (p *parser) selection() *Expr {
	for e := p.primary(); ; {
		switch at := p.token.Position; {
		case p.accept("["):
			e = node(at, Operator, "[]", e, p.expression())
			p.expect("]")
		case p.accept("->"):
			p.lacks("->* is", "*")
			name := p.name("the name of a field")
			e = node(name.Position, Field, name.Text, e)
		default:
			p.lacks("lambda functions are", "=>")
			return e
		}
	}
}

func (p *parser) primary() *Expr {
	p.lacks("subqueries are", "SELECT")
	p.lacks("DISTINCT is", "DISTINCT")
	switch at := p.token.Position; {
	case p.token.kind == tokenNumber:
		return number(at, p.advance().text)
	case p.token.kind == tokenString:
		return literal(at, value.String(p.advance().text), value.Of(value.KindString))
	case p.sees("TRUE", "FALSE"):
		return literal(at, value.Bool(p.advance().text == "TRUE"), value.Of(value.KindBoolean))
	case p.accept("NULL"):
		return literal(at, nil, value.Of(value.KindNull))
	case p.accept("("):
		e := p.expression()
		p.expect(")")
		return e
	case p.accept("CASE"):
		return p.choice(at)
	case p.accept("CAST"):
		p.expect("(")
		e := node(at, Cast, "", p.expression())
		p.expect("AS")
		e.Type = p.dataType()
		p.expect(")")
		return e
	case !p.seesName():
		p.expected("an expression")
	}
	return p.named()
}

// named reads what begins with a name: a column, a call or a constructor.
func (p *parser) named() *Expr {
	name := p.advance()
	switch at, text := name.Position, name.text; {
	case text == "ARRAY" && p.sees("["):
		return node(at, Construct, text, enclosed(p, "[", "]", p.expression)...)
	case text == "MAP" && p.sees("("):
		return node(at, Construct, text, p.pairs(p.expression)...)
	case text == "STRUCT" && p.sees("("):
		return node(at, Construct, text, p.pairs(func() *Expr {
			field := p.name("the name of a field")
			return literal(field.Position, value.String(field.Text), value.Of(value.KindString))
		})...)
	case text == "COUNT" && p.accept("(", "*", ")"):
		return node(at, Call, text)
	case p.sees("("):
		return node(at, Call, strings.ToUpper(text), enclosed(p, "(", ")", p.expression)...)
	case p.accept("."):
		e := node(at, Reference, p.name("the name of a column").Text)
		e.Qualifier = text
		return e
	default:
		return node(at, Reference, text)
	}
}

func (p *parser) pairs(key func() *Expr) []*Expr {
	return slices.Concat(enclosed(p, "(", ")", func() []*Expr {
		first := key()
		p.expect(":=")
		return []*Expr{first, p.expression()}
	})...)
}

func (p *parser) choice(at Position) *Expr {
	var subject *Expr
	if !p.sees("WHEN") {
		subject = p.expression()
	}
	var args []*Expr
	for len(args) == 0 || p.sees("WHEN") {
		p.expect("WHEN")
		condition := p.expression()
		if subject != nil {
			condition = anyOf(at, subject, []*Expr{condition})
		}
		p.expect("THEN")
		args = append(args, condition, p.expression())
	}
	if p.accept("ELSE") {
		args = append(args, p.expression())
	}
	p.expect("END")
	return node(at, Case, "", args...)
}

// number is a DOUBLE if it has an exponent, a DECIMAL if it has a point, and otherwise the smaller integer that holds it.
func number(at Position, text string) *Expr {
	types := []value.Type{value.Of(value.KindInteger), value.Of(value.KindBigint)}
	if whole, fraction, found := strings.Cut(text, "."); strings.ContainsAny(text, "eE") {
		types = []value.Type{value.Of(value.KindDouble)}
	} else if found {
		types = []value.Type{value.DecimalOf(max(1, len(strings.TrimLeft(whole, "+-0")))+len(fraction), len(fraction))}
	}
	for _, t := range types {
		if v, err := value.Parse(text, t); err == nil {
			return literal(at, v, t)
		}
	}
	at.Refuse("the number %.40s is out of range", text)
	return nil
}
