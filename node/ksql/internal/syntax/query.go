package syntax

import "time"

const (
	joinsMax = 10
	// overlapMax bounds the hopping windows that one row falls into.
	overlapMax = 1000
)

func (p *parser) query() *Select {
	s := &Select{Position: p.token.Position}
	p.expect("SELECT")
	p.lacks("SELECT DISTINCT is", "DISTINCT")
	s.Items = list(p, p.item)
	p.expect("FROM")
	s.From = p.relation()
	for p.sees("JOIN", "INNER", "LEFT", "RIGHT", "FULL") {
		if len(s.Joins) == joinsMax {
			p.token.Refuse("a query may have at most %d joins", joinsMax)
		}
		s.Joins = append(s.Joins, p.join())
	}
	if p.sees("WINDOW") {
		s.Window = p.window()
	}
	if p.accept("WHERE") {
		s.Where = p.expression()
	}
	s.GroupBy, s.PartitionBy = p.keys("GROUP"), p.keys("PARTITION")
	if p.accept("HAVING") {
		s.Having = p.expression()
	}
	p.lacks("ORDER BY is", "ORDER")
	p.lacks("UNION is", "UNION")
	if at := p.token.Position; p.accept("EMIT") {
		p.lacks("EMIT FINAL is", "FINAL")
		p.expect("CHANGES")
		s.Emit = &at
	}
	if at := p.token.Position; p.accept("LIMIT") {
		s.Limit = &Limit{at, p.whole()}
	}
	if p.sees("WINDOW", "WHERE", "GROUP", "PARTITION", "HAVING", "EMIT") {
		p.token.Refuse("%s is out of place: the order is WINDOW, WHERE, GROUP BY, PARTITION BY, HAVING, EMIT, LIMIT", p.token.text)
	}
	return s
}

func (p *parser) item() Item {
	item, before := Item{Position: p.token.Position}, *p
	if p.accept("*") {
		return item
	}
	if p.seesName() {
		if source := p.advance().text; p.accept(".", "*") {
			item.Name = source
			return item
		}
		*p = before
	}
	item.Expr, item.Name = p.expression(), p.alias()
	return item
}

func (p *parser) alias() string {
	if p.accept("AS") || p.seesName() {
		return p.name("an alias").Text
	}
	return ""
}

func (p *parser) relation() Relation {
	p.lacks("subqueries are", "(")
	r := Relation{Source: p.name("the name of a stream or a table")}
	if r.Alias = p.alias(); r.Alias == "" {
		r.Alias = r.Source.Text
	}
	return r
}

func (p *parser) join() Join {
	j := Join{Position: p.token.Position, KeepLeft: p.sees("LEFT", "FULL"), KeepRight: p.sees("RIGHT", "FULL")}
	if j.KeepLeft || j.KeepRight {
		p.advance()
		p.accept("OUTER")
	} else {
		p.accept("INNER")
	}
	p.expect("JOIN")
	j.Relation = p.relation()
	if at := p.token.Position; p.accept("WITHIN") {
		j.Within = &Within{Position: at}
		if p.accept("(") {
			j.Within.Before = p.span()
			p.expect(",")
			j.Within.After = p.span()
			p.expect(")")
		} else {
			j.Within.Before = p.span()
			j.Within.After = j.Within.Before
		}
		j.Within.Grace = p.optionalSpan("GRACE", "PERIOD")
	}
	p.expect("ON")
	j.On = p.expression()
	return j
}

func (p *parser) optionalSpan(introduction ...string) *time.Duration {
	if !p.accept(introduction...) {
		return nil
	}
	return new(p.span())
}

func (p *parser) window() *Window {
	w := &Window{Position: p.advance().Position}
	p.lacks("session windows are", "SESSION")
	if !p.sees("TUMBLING", "HOPPING") {
		p.expected("TUMBLING or HOPPING")
	}
	hops := p.advance().text == "HOPPING"
	p.expect("(", "SIZE")
	w.Size = p.span()
	if w.Advance = w.Size; hops {
		p.expect(",", "ADVANCE", "BY")
		w.Advance = p.span()
	}
	w.Retention, w.Grace = p.optionalSpan(",", "RETENTION"), p.optionalSpan(",", "GRACE", "PERIOD")
	p.expect(")")
	switch {
	case w.Advance == 0 || w.Advance > w.Size:
		w.Refuse("a window needs a size above zero, and must advance by more than zero and at most its size")
	case w.Size/w.Advance > overlapMax:
		w.Refuse("each row would fall into more than %d windows", overlapMax)
	}
	return w
}

// keys reads GROUP BY or PARTITION BY, whose list may be in parentheses.
func (p *parser) keys(clause string) []*Expr {
	if !p.accept(clause) {
		return nil
	}
	p.expect("BY")
	if before := *p; p.sees("(") {
		if keys := enclosed(p, "(", ")", p.expression); len(keys) > 1 {
			return keys
		}
		*p = before
	}
	return list(p, p.expression)
}
