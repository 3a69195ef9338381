package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	// objectsMax bounds a JSON Schema, whose compilation takes quadratic time.
	objectsMax = 20_000
	// Numbers are compared exactly, so a short literal could stand for a vast one.
	digitsMax   = 400
	exponentMax = 400
)

// readDocument decodes one JSON value, and keeps its numbers as they were written.
func readDocument(text []byte) (document any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more text follows its JSON")
	}
	if !isModest(document, nestingMax) {
		return nil, fmt.Errorf("it nests deeper than %d, or has a number of more than %d digits", nestingMax, digitsMax)
	}
	return document, nil
}

func isModest(value any, depthLeft int) bool {
	modest := depthLeft >= 0
	switch value := value.(type) {
	case json.Number:
		_, digits, scaled := strings.Cut(strings.ToLower(string(value)), "e")
		exponent, err := strconv.Atoi(digits)
		return len(value) <= digitsMax && (!scaled || err == nil && -exponentMax <= exponent && exponent <= exponentMax)
	case []any:
		for _, element := range value {
			modest = modest && isModest(element, depthLeft-1)
		}
	case map[string]any:
		// unordered: all must hold
		for _, member := range value {
			modest = modest && isModest(member, depthLeft-1)
		}
	}
	return modest
}

// visit calls see with a value and with all that it holds, in no order.
func visit(value any, see func(any)) {
	see(value)
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			visit(element, see)
		}
	case map[string]any:
		// unordered: callers count, or sort what they collect
		for _, member := range value {
			visit(member, see)
		}
	}
}

// SortedJSON is a JSON value without its layout, and with its keys in order. That of null is empty.
func SortedJSON(text []byte) ([]byte, error) {
	if len(text) == 0 {
		return nil, nil
	}
	document, err := readDocument(text)
	if document == nil {
		return nil, err
	}
	return json.Marshal(document)
}
