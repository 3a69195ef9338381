package syntax

import (
	"time"

	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// Name is an identifier: in upper case, unless it was quoted.
type Name struct {
	Position
	Text string
}

// Statement is a pointer to one of Create, InsertSelect, InsertValues, Select, Drop, Terminate, Show, Describe and Set.
type Statement interface{ At() Position }

// Create is CREATE STREAM or CREATE TABLE.
type Create struct {
	Position
	Table, ReadOnly, IfNotExists bool
	Name                         Name
	Columns                      []Column
	With                         []Property
	As                           *Select // or nil
}

// Column is the declaration of one.
type Column struct {
	Name         Name
	Type         value.Type
	Key, Primary bool
}

// Property is an entry of a WITH clause. Its name is in upper case.
type Property struct {
	Name  Name
	Value Name // the literal's text
}

// InsertSelect is INSERT INTO ... SELECT.
type InsertSelect struct {
	Position
	Into   Name
	Select *Select
}

// InsertValues is INSERT INTO ... VALUES.
type InsertValues struct {
	Position
	Into    Name
	Columns []Name
	Values  []*Expr
}

// Drop is DROP STREAM or DROP TABLE.
type Drop struct {
	Position
	Table, IfExists, DeleteTopic bool
	Name                         Name
}

// Terminate ends a query, or ALL.
type Terminate struct {
	Position
	Query Name
}

// Show lists STREAMS, TABLES, QUERIES or TOPICS.
type Show struct {
	Position
	What string
}

// Describe lists the columns of a stream or a table.
type Describe struct {
	Position
	Name Name
}

// Set changes a property. For UNSET, its value is empty.
type Set struct {
	Position
	Property, Value Name
}

// Select is a query. A clause that it lacks is nil.
type Select struct {
	Position
	Items                []Item
	From                 Relation
	Joins                []Join
	Window               *Window
	Where, Having        *Expr
	GroupBy, PartitionBy []*Expr
	Emit                 *Position // of EMIT CHANGES
	Limit                *Limit
}

// Limit is the most rows that a query returns.
type Limit struct {
	Position
	Rows int
}

// Item is an expression with its alias, or else all the columns: of one source, if Name is set.
type Item struct {
	Position
	Expr *Expr
	Name string
}

// Relation is a source, and what the query calls it.
type Relation struct {
	Source Name
	Alias  string
}

// Join brings in one more source.
type Join struct {
	Position
	Relation
	// KeepLeft and KeepRight are set for the sides whose rows come out even without a match.
	KeepLeft, KeepRight bool
	Within              *Within
	On                  *Expr
}

// Within is how much earlier and later than a left row its match may be.
type Within struct {
	Position
	Before, After time.Duration
	Grace         *time.Duration
}

// Window is a tumbling one if it advances by its size.
type Window struct {
	Position
	Size, Advance    time.Duration
	Retention, Grace *time.Duration
}

// Form is the shape of an expression.
type Form uint8

// The forms, and the fields of Expr that each uses.
const (
	Literal   Form = iota // Value, Type
	Reference             // Qualifier, Text
	Operator              // Text, Args
	Call                  // Text, Args; COUNT(*) has none
	Cast                  // Type, Args
	Field                 // Text, Args
	Case                  // Args: conditions and results in turn, and perhaps one for ELSE
	Construct             // Text is ARRAY, MAP or STRUCT; Args: items, or keys or names and values in turn
)

// Expr is an expression. BETWEEN, IN, negated predicates and a CASE with a subject are spelt out with simpler ones.
type Expr struct {
	Position
	Form            Form
	Qualifier, Text string
	Value           value.Value
	Type            value.Type
	Args            []*Expr

	size int // its nodes, counting a shared one each time
}
