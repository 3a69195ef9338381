package syntax

import (
	"strings"

	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

func (p *parser) statement() Statement {
	at := p.token.Position
	p.lacks(p.token.text+" is", "ALTER", "ASSERT", "DEFINE", "UNDEFINE", "EXPLAIN", "PAUSE", "RESUME", "PRINT", "RUN", "UPDATE", "DELETE")
	switch {
	case p.sees("SELECT"):
		return p.query()
	case p.accept("CREATE"):
		return p.create(at)
	case p.accept("INSERT"):
		return p.insert(at)
	case p.accept("DROP"):
		return &Drop{
			Position: at, Table: p.isTable(), IfExists: p.accept("IF", "EXISTS"),
			Name: p.name("a name"), DeleteTopic: p.accept("DELETE", "TOPIC"),
		}
	case p.accept("TERMINATE"):
		return &Terminate{at, p.name("the id of a query, or ALL")}
	case p.accept("SHOW"), p.accept("LIST"):
		if !p.sees("STREAMS", "TABLES", "QUERIES", "TOPICS") {
			p.expected("STREAMS, TABLES, QUERIES or TOPICS")
		}
		return &Show{at, p.advance().text}
	case p.accept("DESCRIBE"):
		return &Describe{at, p.name("the name of a stream or a table")}
	case p.accept("UNSET"):
		return &Set{Position: at, Property: p.text("a property")}
	case p.accept("SET"):
		property := p.text("a property")
		p.expect("=")
		return &Set{at, property, p.text("its value")}
	}
	p.expected("a statement, such as CREATE, INSERT or SELECT")
	return nil
}

func (p *parser) isTable() bool {
	p.lacks(p.token.text+" is", "TYPE", "CONNECTOR", "SINK")
	if !p.sees("STREAM", "TABLE") {
		p.expected("STREAM or TABLE")
	}
	return p.advance().text == "TABLE"
}

func (p *parser) create(at Position) *Create {
	p.lacks("CREATE OR REPLACE is", "OR")
	c := &Create{Position: at, ReadOnly: p.accept("SOURCE"), Table: p.isTable(), IfNotExists: p.accept("IF", "NOT", "EXISTS"), Name: p.name("a name")}
	if p.sees("(") {
		c.Columns = enclosed(p, "(", ")", p.column)
	}
	if p.accept("WITH") {
		c.With = enclosed(p, "(", ")", p.property)
	}
	if p.sees("AS") && (c.Columns != nil || c.ReadOnly) {
		p.token.Refuse("AS SELECT goes with neither a list of columns nor SOURCE")
	}
	if p.accept("AS") {
		c.As = p.query()
	}
	return c
}

func (p *parser) column() Column {
	c := Column{Name: p.name("the name of a column"), Type: p.dataType()}
	p.lacks("header columns are", "HEADER", "HEADERS")
	c.Primary = p.accept("PRIMARY", "KEY")
	c.Key = c.Primary || p.accept("KEY")
	return c
}

func (p *parser) property() Property {
	var name Name
	if p.token.kind == tokenString {
		name = p.text("a property")
	} else {
		name = p.name("a property, such as KAFKA_TOPIC")
	}
	name.Text = strings.ToUpper(name.Text)
	if p.expect("="); p.token.kind != tokenString && p.token.kind != tokenNumber && !p.sees("TRUE", "FALSE") {
		p.expected("a number, or a string in single quotes")
	}
	t := p.advance()
	return Property{name, Name{t.Position, t.text}}
}

func (p *parser) insert(at Position) Statement {
	p.expect("INTO")
	into := p.name("the name of a stream or a table")
	if p.lacks("WITH in INSERT INTO is", "WITH"); p.sees("SELECT") {
		return &InsertSelect{at, into, p.query()}
	}
	insert := &InsertValues{Position: at, Into: into}
	if p.sees("(") {
		insert.Columns = enclosed(p, "(", ")", func() Name { return p.name("the name of a column") })
	}
	p.expect("VALUES")
	insert.Values = enclosed(p, "(", ")", p.expression)
	return insert
}

func (p *parser) dataType() value.Type {
	defer p.nest()()
	p.lacks("the type "+p.token.text+" is", "BYTES", "DATE", "TIME")
	at := p.token.Position
	switch {
	case p.accept("BOOLEAN"):
		return value.Of(value.KindBoolean)
	case p.accept("INT"), p.accept("INTEGER"):
		return value.Of(value.KindInteger)
	case p.accept("BIGINT"):
		return value.Of(value.KindBigint)
	case p.accept("DOUBLE"):
		return value.Of(value.KindDouble)
	case p.accept("VARCHAR", "(", "STRING", ")"), p.accept("VARCHAR"), p.accept("STRING"):
		return value.Of(value.KindString)
	case p.accept("TIMESTAMP"):
		return value.Of(value.KindTimestamp)
	case p.accept("DECIMAL"):
		sizes := enclosed(p, "(", ")", p.whole)
		if len(sizes) != 2 || sizes[0] < 1 || sizes[0] > value.PrecisionMax || sizes[1] > sizes[0] {
			at.Refuse("DECIMAL needs a precision from 1 to %d, and a scale that is no greater", value.PrecisionMax)
		}
		return value.DecimalOf(sizes[0], sizes[1])
	case p.accept("ARRAY"):
		elements := enclosed(p, "<", ">", p.dataType)
		if len(elements) != 1 {
			at.Refuse("ARRAY needs one type")
		}
		return value.ArrayOf(elements[0])
	case p.accept("MAP"):
		types := enclosed(p, "<", ">", p.dataType)
		if len(types) != 2 || types[0].Kind != value.KindString {
			at.Refuse("only MAP<STRING, ...> is supported")
		}
		return value.MapOf(types[1])
	case p.accept("STRUCT", "<>"):
		return value.StructOf(nil)
	case p.accept("STRUCT"):
		return p.structType()
	}
	p.expected("a type, such as INT, BIGINT, DOUBLE or STRING")
	return value.Type{}
}

func (p *parser) structType() value.Type {
	var fields []value.Field
	for _, c := range enclosed(p, "<", ">", func() Column { return Column{Name: p.name("the name of a field"), Type: p.dataType()} }) {
		if value.Find(fields, c.Name.Text) >= 0 {
			c.Name.Refuse("there is already a field %s", c.Name.Text)
		}
		fields = append(fields, value.Field{Name: c.Name.Text, Type: c.Type})
	}
	return value.StructOf(fields)
}
