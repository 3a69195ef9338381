// Package tree reads YAML into plain nodes that know their lines. Values stay
// the text that was written, so YAML's guesses about types change nothing, and
// no error quotes a line, which may hold a password.
package tree

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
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

// Parse reads the only document of a text. Its errors are of type *Error.
func Parse(text string) (Node, error) {
	root := Node{Line: 1, Shape: Empty}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var b builder
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return Node{}, syntaxError(err, text)
		}
		switch next, err := b.build(document.Content[0], 0); {
		case err != nil:
			return Node{}, err
		case next.Shape == Empty:
		case root.Shape != Empty:
			return Node{}, next.Refuse("a second YAML document starts here: a file holds one scenario")
		default:
			root = next
		}
	}
}

var (
	syntaxErrorPattern = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	tabIndentPattern   = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
)

func syntaxError(err error, text string) error {
	match := syntaxErrorPattern.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1]) // the parser names none for the first line
	message := match[2]
	if tab := tabIndentPattern.FindStringIndex(text); tab != nil {
		line, message = 1+strings.Count(text[:tab[0]], "\n"), "indent with spaces, not tabs"
	} else if strings.HasPrefix(message, "unknown anchor") {
		message = "there is an alias without an anchor: quote a value that starts with *"
	}
	return &Error{max(1, line), "not valid YAML: " + message}
}
