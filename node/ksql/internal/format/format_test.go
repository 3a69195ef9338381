package format

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
	"github.com/kafsim/kafsim/node/registry"
)

func specOf(t *testing.T, name, columns string) Spec {
	statements, err := syntax.Parse("CREATE STREAM s (" + columns + ")")
	require.NoError(t, err)
	spec := Spec{Name: name, Delimiter: ',', Bare: name == Kafka}
	for _, column := range statements[0].Statement.(*syntax.Create).Columns {
		spec.Fields = append(spec.Fields, value.Field{Name: column.Name.Text, Type: column.Type})
	}
	require.NoError(t, spec.Check())
	return spec
}

func TestPlainFormatsReadAndWrite(t *testing.T) {
	for _, sample := range []struct{ format, columns, data, row, written string }{
		{Kafka, "a INT", "\xff\xff\xff\xfe", "-2", ""},
		{Kafka, "a BIGINT", "\x00\x00\x00\x00\x00\x00\x01\x00", "256", ""},
		{Kafka, "a DOUBLE", "\x3f\xf8\x00\x00\x00\x00\x00\x00", "1.5", ""},
		{Kafka, "a STRING", "é", `"é"`, ""},
		{Delimited, "a STRING, b INT, c DECIMAL(3, 2), d TIMESTAMP", `"x,""y",,1.50,7`, `{"A":"x,\"y","B":null,"C":1.50,"D":7}`, ""},
		{JSON, "a BIGINT, `b` STRING", `{"A":9007199254740993,"b":"<\u0001"}`, `{"A":9007199254740993,"b":"<\u0001"}`, ""},
		{JSON, "a INT, b STRING, c STRUCT<d DOUBLE>, e INT", `{"a":"7","B":[1],"c":{"d":1},"z":0}`,
			`{"A":7,"B":"[1]","C":{"D":1.0},"E":null}`, `{"A":7,"B":"[1]","C":{"D":1.0},"E":null}`},
	} {
		spec := specOf(t, sample.format, sample.columns)
		row, err := spec.Serde(nil).Deserialize("", []byte(sample.data))
		require.NoError(t, err, sample)
		assert.Equal(t, sample.row, string(spec.JSON(row)))
		data, err := spec.Serde(nil).Serialize("", row)
		require.NoError(t, err)
		if sample.written == "" {
			sample.written = sample.data
		}
		assert.Equal(t, sample.written, string(data))
	}
}

func TestUndecodableDataSaysWhy(t *testing.T) {
	for _, sample := range [][4]string{
		{Kafka, "a INT", "abc", "3"},
		{Delimited, "a INT, b INT", "1", "it has 1 columns, not 2"},
		{Delimited, "a INT", "1\n2", "not one line"},
		{JSON, "a INT", "{", "it is not JSON"},
		{JSON, "a INT", "{} {}", "more follows"},
		{JSON, "a INT", "[1]", "[1] is not of type STRUCT<A INTEGER>"},
		{JSON, "a ARRAY<INT>", `{"a":[1,3000000000]}`, `A: item 2: "3000000000" is not of type INTEGER`},
		{JSON, "a DECIMAL(2, 1)", `{"a":1e999999999}`, "is not of type DECIMAL(2, 1)"},
	} {
		_, err := specOf(t, sample[0], sample[1]).Serde(nil).Deserialize("", []byte(sample[2]))
		assert.ErrorContains(t, err, sample[3], sample)
	}
}

func TestInferenceUndoesTheMakingOfASchema(t *testing.T) {
	const columns = "a BOOLEAN, b INT, c BIGINT, d DOUBLE, e STRING, f ARRAY<STRUCT<g INT>>, h MAP<STRING, STRUCT<i STRING>>"
	for _, sample := range [][2]string{{Avro, ", j DECIMAL(5, 2), k TIMESTAMP"}, {Protobuf, ", k TIMESTAMP"}, {JSONSchema, ""}} {
		spec := specOf(t, sample[0], columns+sample[1])
		schema, err := spec.schema()
		require.NoError(t, err)
		fields, err := spec.Infer(schema)
		require.NoError(t, err, schema.Text)
		assert.Equal(t, value.Describe(spec.Fields), value.Describe(fields))
	}
}

func TestInferenceRefusesWhatHasNoType(t *testing.T) {
	for _, sample := range [][2]string{
		{`{"type":"record","name":"a.N","fields":[{"name":"next","type":["null","a.N"]}]}`, "recursive"},
		{`{"type":"record","name":"N","fields":[{"name":"x","type":["int","string"]}]}`, "a union"},
		{`{"type":"record","name":"N","fields":[{"name":"x","type":"bytes"}]}`, "bytes"},
		{`"string"`, "without fields"},
	} {
		_, err := Spec{Name: Avro}.Infer(registry.Schema{Text: sample[0]})
		assert.ErrorContains(t, err, sample[1])
	}
}
