package format

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/kafsim/kafsim/node/client/serde"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

func (s Spec) encodeKafka(topic string, row value.List) ([]byte, error) {
	switch s.Type().Kind {
	case value.KindString:
		return serde.String{}.Serialize(topic, string(row[0].(value.String)))
	case value.KindInteger:
		return serde.Integer[int32]{}.Serialize(topic, int32(row[0].(value.Int)))
	case value.KindDouble:
		return serde.Integer[int64]{}.Serialize(topic, int64(value.Bits(row[0])))
	default:
		return serde.Integer[value.Int]{}.Serialize(topic, row[0].(value.Int))
	}
}

func (s Spec) decodeKafka(topic string, data []byte) (value.List, error) {
	switch s.Type().Kind {
	case value.KindString:
		text, err := serde.String{}.Deserialize(topic, data)
		return value.List{value.String(text)}, err
	case value.KindInteger:
		number, err := serde.Integer[int32]{}.Deserialize(topic, data)
		return value.List{value.Int(number)}, err
	case value.KindDouble:
		bits, err := serde.Integer[int64]{}.Deserialize(topic, data)
		return value.List{value.DoubleOf(uint64(bits))}, err
	default:
		number, err := serde.Integer[value.Int]{}.Deserialize(topic, data)
		return value.List{number}, err
	}
}

// JSON spells a row that is not null, whatever the format.
func (s Spec) JSON(row value.List) json.RawMessage {
	return value.AppendJSON(make([]byte, 0, 128), s.whole(row), s.Type())
}

func (s Spec) encodeJSON(_ string, row value.List) ([]byte, error) { return s.JSON(row), nil }

func (s Spec) decodeJSON(_ string, data []byte) (value.List, error) {
	document, err := value.ReadJSON(data)
	if err != nil {
		return nil, err
	}
	return s.FromDocument(document)
}

// inCSV is the type that a cell is spelt as.
func inCSV(t value.Type) value.Type {
	if t.Kind == value.KindTimestamp {
		return value.Of(value.KindBigint)
	}
	return t
}

func (s Spec) encodeDelimited(_ string, row value.List) ([]byte, error) {
	cells := make([]string, len(row))
	for i, v := range row {
		if v != nil {
			cells[i] = value.Text(v, inCSV(s.Fields[i].Type))
		}
	}
	var line bytes.Buffer
	writer := csv.NewWriter(&line)
	writer.Comma = s.Delimiter
	if err := writer.WriteAll([][]string{cells}); err != nil {
		return nil, err
	}
	return line.Bytes()[:line.Len()-1], nil
}

func (s Spec) decodeDelimited(_ string, data []byte) (row value.List, err error) {
	reader := csv.NewReader(bytes.NewReader(data))
	reader.Comma = s.Delimiter
	lines, err := reader.ReadAll()
	if len(lines) == 0 {
		lines = [][]string{{""}}
	}
	switch {
	case err != nil:
		return nil, err
	case !utf8.Valid(data) || len(lines) > 1:
		return nil, fmt.Errorf("%.40q is not one line of text in UTF-8", data)
	case len(lines[0]) != len(s.Fields):
		return nil, fmt.Errorf("it has %d columns, not %d", len(lines[0]), len(s.Fields))
	}
	row = make(value.List, len(s.Fields))
	for i, field := range s.Fields {
		if cell := lines[0][i]; cell != "" {
			if row[i], err = value.Parse(cell, inCSV(field.Type)); err != nil {
				return nil, fmt.Errorf("%s: %w", field.Name, err)
			}
		}
	}
	return row, nil
}
