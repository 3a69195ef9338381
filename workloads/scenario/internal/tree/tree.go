// Package tree reads YAML into plain nodes that know their lines. Values stay
// the text that was written, so YAML's guesses about types change nothing, and
// no error quotes a line, which may hold a password.
package tree

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Shape is what a node holds.
type Shape string

// The shapes, worded for error messages.
const (
	Empty  Shape = "nothing"
	Scalar Shape = "a single value"
	List   Shape = "a list"
	Map    Shape = "a map of keys and values"
)

// Node is a value of a document, with aliases expanded.
type Node struct {
	Key      string // if its parent is a Map, in which keys are unique
	Line     int
	Shape    Shape
	Text     string // of a Scalar
	Children []Node // of a List or a Map
}

// Error is a mistake at a line.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%d: %s", e.Line, e.Message) }

// Refuse returns an Error at the node's line.
func (n Node) Refuse(format string, arguments ...any) error {
	return &Error{n.Line, fmt.Sprintf(format, arguments...)}
}

const (
	depthMax = 16
	nodesMax = 200_000
	// lineLengthMax bounds the time that the lexer spends on a line.
	lineLengthMax = 64 << 10
)

// Parse reads the only document of a text. Its errors are of type *Error.
func Parse(text string) (root Node, err error) {
	defer func() {
		if recover() != nil {
			err = &Error{1, "not valid YAML"}
		}
	}()
	for i, line := range strings.Split(text, "\n") {
		if len(line) > lineLengthMax {
			return Node{}, &Error{i + 1, fmt.Sprintf("the line is too long: the limit is %d bytes", lineLengthMax)}
		}
	}
	tokens := lexer.Tokenize(text)
	if err := checkNesting(tokens); err != nil {
		return Node{}, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return Node{}, syntaxError(err)
	}
	root = Node{Line: 1, Shape: Empty}
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); directive || document.Body == nil {
			continue
		}
		if root.Shape != Empty {
			return Node{}, &Error{lineOf(document.Body), "a second YAML document starts here: a file holds one scenario"}
		}
		b := builder{anchors: map[string]anchor{}}
		if root, err = b.build(document.Body, 0); err != nil {
			return Node{}, err
		}
	}
	return root, nil
}

// checkNesting refuses what would make the parser recurse without bound.
// Nesting by indentation needs no check, since the size of a file bounds it.
func checkNesting(tokens token.Tokens) error {
	brackets, markers, line := 0, 0, 0
	for _, t := range tokens {
		if t.Position.Line != line {
			markers, line = 0, t.Position.Line
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		case token.SequenceEntryType, token.MappingKeyType:
			markers++
		}
		if brackets+markers > depthMax {
			return tooDeep(line)
		}
	}
	return nil
}

func tooDeep(line int) error {
	return &Error{line, fmt.Sprintf("nested too deeply: the limit is %d levels", depthMax)}
}

func syntaxError(err error) error {
	var syntax yaml.Error
	if !errors.As(err, &syntax) || syntax.GetToken() == nil {
		return &Error{1, "not valid YAML"}
	}
	message := syntax.GetMessage()
	if strings.Contains(message, "'\t'") {
		message = "indent with spaces, not tabs"
	}
	return &Error{syntax.GetToken().Position.Line, fmt.Sprintf("not valid YAML: %.100s", message)}
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }
