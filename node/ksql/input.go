package ksql

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/ksql/internal/expr"
	"github.com/kafsim/kafsim/node/ksql/internal/format"
	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
	"github.com/kafsim/kafsim/node/registry"
)

// Input is a record for one of a script's topics, which is yet to be serialized.
type Input struct {
	at     syntax.Position
	source *plan.Source
	record plan.Record // its timestamp is negative if it has none
	raw    []byte      // if it is not nil, it is the value
}

// Topic is the one that the input is for.
func (i Input) Topic() string { return i.source.Topic }

// Record serializes the input. It may block, in a format that needs the registry.
func (i Input) Record(schemas *registry.Client) (record client.Record, err error) {
	record = client.Record{Topic: i.source.Topic, Value: i.raw, Timestamp: max(i.record.Timestamp, 0)}
	if i.record.Timestamp == 0 {
		record.Timestamp = client.Epoch
	}
	if record.Key, err = i.source.Key.Serde(schemas).Serialize(record.Topic, i.record.Key); err == nil && i.raw == nil {
		record.Value, err = i.source.Value.Serde(schemas).Serialize(record.Topic, i.record.Value)
	}
	return record, err
}

// inputEntry is a record in an input file, as ksqlDB's test runner has it, or else all of them.
type inputEntry struct {
	Topic     string          `json:"topic"`
	Key       json.RawMessage `json:"key"`
	Value     json.RawMessage `json:"value"`
	Raw       *string         `json:"raw"`
	Timestamp *int64          `json:"timestamp"`
}

// Inputs returns the script's INSERT INTO ... VALUES, and then the records of a text. That is JSON:
// objects one after another, an array of them, or an object with such an array as "inputs". An error is an *Error.
func (s *Script) Inputs(text string) (inputs []Input, err error) {
	inputs = slices.Clone(s.inserted)
	decoder, closers := json.NewDecoder(strings.NewReader(text)), openInputs(text)
	decoder.DisallowUnknownFields()
	for range closers.tokens {
		_, _ = decoder.Token() // openInputs has read them
	}
	for decoder.More() {
		start := len(text) - len(strings.TrimLeft(text[decoder.InputOffset():], ", \t\r\n"))
		var entry inputEntry
		var input Input
		if err = decoder.Decode(&entry); err == nil {
			input, err = s.input(entry)
		}
		if err != nil {
			return nil, errorAt(text, start, explainJSON(err))
		}
		inputs = append(inputs, input)
	}
	if rest := text[decoder.InputOffset():]; strings.Join(strings.Fields(rest), "") != closers.text {
		return nil, errorAt(text, len(text)-len(strings.TrimLeft(rest, " \t\r\n")), fmt.Sprintf("expected a record, or %q and the end", closers.text))
	}
	return inputs, nil
}

// enclosure is what stands around the records: a number of tokens before, and a text after.
type enclosure struct {
	tokens int
	text   string
}

func openInputs(text string) enclosure {
	decoder := json.NewDecoder(strings.NewReader(text))
	next := func() json.Token {
		token, _ := decoder.Token() // an error comes again, when the first record is read
		return token
	}
	switch first := next(); {
	case first == json.Delim('['):
		return enclosure{1, "]"}
	case first == json.Delim('{') && next() == "inputs" && next() == json.Delim('['):
		return enclosure{3, "]}"}
	}
	return enclosure{}
}

func errorAt(text string, offset int, reason string) error {
	before := text[:offset]
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	return &Error{Position: syntax.Position{Line: 1 + strings.Count(before, "\n"), Column: column}, Reason: reason}
}

func explainJSON(err error) string {
	mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case isMismatch && mismatch.Field == "":
		return "a record must be an object, with a topic, a key, a value and perhaps a timestamp"
	case isMismatch && mismatch.Field == "timestamp":
		return "a record's timestamp must be a whole number of Unix milliseconds, without quotes or a point"
	case isMismatch:
		return fmt.Sprintf("a record's %s cannot be a %s", mismatch.Field, mismatch.Value)
	case isSyntax || errors.Is(err, io.ErrUnexpectedEOF):
		return "this record is not JSON: " + err.Error()
	}
	return strings.TrimPrefix(err.Error(), "json: ")
}

func (s *Script) input(entry inputEntry) (input Input, err error) {
	sources := s.sourcesOf(entry.Topic)
	if entry.Topic == "" {
		return input, errors.New(`a record needs a "topic"`)
	} else if len(sources) == 0 {
		var topics []string
		for _, topic := range s.Topics() {
			topics = append(topics, topic.Name)
		}
		return input, fmt.Errorf("no stream or table has the topic %.80q%s", entry.Topic, strings.ReplaceAll(expr.Suggest(entry.Topic, topics), "`", ""))
	}
	input = Input{source: sources[0], record: plan.Record{Timestamp: -1}}
	switch {
	case input.source.Key.Windowed:
		return input, errors.New("input for a source with windows is not supported")
	case entry.Timestamp != nil && *entry.Timestamp < 0:
		return input, errors.New("a timestamp cannot be negative")
	case entry.Timestamp != nil && *entry.Timestamp > plan.TimeMax:
		return input, errors.New("a timestamp is in Unix milliseconds, and cannot be after the year 9999")
	case (entry.Raw == nil) == (entry.Value == nil):
		return input, errors.New(`a record needs either a "value", which may be null, or a "raw" one`)
	case entry.Raw != nil:
		input.raw = []byte(*entry.Raw)
	}
	if entry.Timestamp != nil {
		input.record.Timestamp = *entry.Timestamp
	}
	if input.record.Key, err = readPart(input.source.Key, entry.Key); err != nil {
		return input, fmt.Errorf("in the key: %w", err)
	}
	if input.record.Value, err = readPart(input.source.Value, entry.Value); err != nil {
		return input, fmt.Errorf(`in the value: %w; to send it all the same, give it as the string "raw"`, err)
	}
	if input.source.Value.Name == format.JSON && input.record.Value != nil {
		input.raw = bytes.Clone(entry.Value) // another source may read fields that this one lacks
	}
	return input, s.checkInput(entry.Topic)
}

func readPart(spec format.Spec, text json.RawMessage) (value.List, error) {
	if text == nil || len(spec.Fields) == 0 {
		return nil, nil
	}
	document, err := value.ReadJSON(text)
	if err != nil {
		return nil, err
	}
	if line, isText := document.(string); isText && spec.Name == format.Delimited {
		return spec.Serde(nil).Deserialize("", []byte(line))
	}
	return spec.FromDocument(document)
}
