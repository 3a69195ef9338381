// Package syntax turns KSQL's text into statements.
package syntax

import "fmt"

// Position is a place in the text. Lines and columns count from 1, and columns count characters.
type Position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
}

// At lets whatever embeds a position tell it.
func (p Position) At() Position { return p }

// Error says where a statement is wrong or unsupported, and why.
type Error struct {
	Position
	Reason string `json:"reason"`
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Reason)
}

// Refuse abandons the statement. A deferred Catch turns that into an error,
// which spares each level of a recursive descent from passing one up.
func (p Position) Refuse(format string, arguments ...any) {
	panic(&Error{p, fmt.Sprintf(format, arguments...)})
}

// Catch stores the error of a Refuse.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *Error:
		*err = cause
	default:
		panic(cause)
	}
}
