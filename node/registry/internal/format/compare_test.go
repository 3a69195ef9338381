package format_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/node/registry/internal/api"
)

// change says what keeps the new schema from reading old data, and the old one from reading new data.
type change struct{ old, new, backward, forward string }

func judge(t *testing.T, kind api.Type, wrap func(string) string, changes []change) {
	for _, c := range changes {
		old, changed := parse(t, kind, wrap(c.old)), parse(t, kind, wrap(c.new))
		for _, side := range []struct {
			found []string
			want  string
		}{{changed.Obstacles(old), c.backward}, {old.Obstacles(changed), c.forward}} {
			if side.want == "" {
				assert.Empty(t, side.found, c)
			} else {
				assert.Contains(t, strings.Join(side.found, ""), "errorType:'"+side.want, c)
			}
		}
	}
}

func TestAvroChanges(t *testing.T) {
	field := func(kind string) string { return `{"name":"a","type":` + kind + `}` }
	judge(t, api.Avro, func(fields string) string { return `{"type":"record","name":"R","fields":[` + fields + `]}` }, []change{
		{``, field(`"int","default":1`), "", ""},
		{``, field(`"int"`), "READER_FIELD_MISSING_DEFAULT_VALUE", ""},
		{field(`"int"`), field(`"long"`), "", "TYPE_MISMATCH"},
		{field(`"string"`), field(`"bytes"`), "", ""},
		{field(`"int"`), `{"name":"b","type":"int","aliases":["a"]}`, "", "READER_FIELD_MISSING"},
		{field(`["null","int"]`), field(`["null","int","string"]`), "", "MISSING_UNION_BRANCH"},
		{field(`{"type":"enum","name":"E","symbols":["A"]}`), field(`{"type":"enum","name":"E","symbols":["A","B"]}`), "", "MISSING_ENUM_SYMBOLS"},
		{field(`{"type":"fixed","name":"F","size":1}`), field(`{"type":"fixed","name":"F","size":2}`), "FIXED_SIZE", "FIXED_SIZE"},
		{field(`{"type":"fixed","name":"F","size":1}`), field(`{"type":"fixed","name":"G","size":1}`), "NAME_MISMATCH", "NAME_MISMATCH"},
	})
}

func TestProtobufChanges(t *testing.T) {
	judge(t, api.Protobuf, func(body string) string { return `syntax = "proto2"; message M { ` + body + ` }` }, []change{
		{``, `optional int32 a = 1;`, "", ""},
		{``, `required int32 a = 1;`, "REQUIRED_FIELD_ADDED", "REQUIRED_FIELD_REMOVED"},
		{`optional int32 a = 1;`, `optional E b = 1; enum E { A = 0; }`, "", ""},
		{`optional int32 a = 1;`, `optional sint32 a = 1;`, "FIELD_SCALAR_KIND", "FIELD_SCALAR_KIND"},
		{`optional string a = 1;`, `repeated bytes a = 1;`, "", ""},
		{`optional int32 a = 1;`, `repeated int32 a = 1;`, "FIELD_NUMERIC_LABEL", "FIELD_NUMERIC_LABEL"},
		{`optional bytes a = 1;`, `optional M a = 1;`, "FIELD_KIND", "FIELD_KIND"},
		{`optional M a = 1; message N {}`, `optional N a = 1; message N {}`, "FIELD_NAMED_TYPE", "FIELD_NAMED_TYPE"},
		{``, `message N {}`, "", "MESSAGE_REMOVED"},
		{``, `map<string, M> a = 1;`, "", ""},
		{`map<string, int32> a = 1;`, `map<string, string> b = 1;`, "FIELD_SCALAR_KIND", "FIELD_SCALAR_KIND"},
		{`optional bool a = 1;`, `oneof o { bool a = 1; }`, "", ""},
		{`oneof o { bool a = 1; }`, `oneof o { bool a = 1; bool b = 2; }`, "", "ONEOF_FIELD_REMOVED"},
		{`optional bool a = 1; optional bool b = 2;`, `oneof o { bool a = 1; bool b = 2; }`, "MULTIPLE_FIELDS_MOVED", ""},
		{`} package a; message N {`, `} package b; message N {`, "PACKAGE_CHANGED", "PACKAGE_CHANGED"},
	})
}

func TestJSONSchemaChanges(t *testing.T) {
	const text, closed = `{"type":"string"}`, `"type":"object","additionalProperties":false`
	judge(t, api.JSONSchema, func(body string) string { return "{" + body + "}" }, []change{
		{`"type":"object"`, `"type":"object","properties":{"a":` + text + `}`, "PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL", ""},
		{closed, closed + `,"properties":{"a":` + text + `}`, "", "PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL"},
		{`"additionalProperties":` + text, `"additionalProperties":` + text + `,"properties":{"a":` + text + `}`, "", ""},
		{`"patternProperties":{"^a":` + text + `}`, `"properties":{"ab":` + text + `}`, "", "TYPE_CHANGED"},
		{closed, `"type":"object"`, "", "ADDITIONAL_PROPERTIES_NARROWED"},
		{`"properties":{"a":{}}`, `"properties":{"a":{}},"required":["a"]`, "REQUIRED_ATTRIBUTE_ADDED", ""},
		{`"properties":{"a":{}}`, `"properties":{"a":{"default":1}},"required":["a"]`, "", ""},
		{`"type":"integer"`, `"type":"number"`, "", "TYPE_CHANGED"},
		{`"type":"string"`, `"oneOf":[{"type":"null"},` + text + `]`, "", "TYPE_CHANGED"},
		{`"type":["null","string"]`, `"anyOf":[{"type":"null"},` + text + `]`, "", ""},
		{`"enum":["a"]`, `"enum":["a","b"]`, "", "ENUM_ARRAY_NARROWED"},
		{`"maxLength":1`, `"maxLength":2`, "", "MAX_LENGTH_DECREASED"},
		{`"exclusiveMinimum":1`, `"minimum":1`, "", "MINIMUM_INCREASED"},
		{`"multipleOf":4`, `"multipleOf":2`, "", "MULTIPLE_OF"},
		{`"pattern":"a"`, `"title":"any"`, "", "PATTERN"},
		{`"items":[` + text + `],"additionalItems":false`, `"items":` + text, "", "TYPE_CHANGED"},
		{`"dependencies":{"a":["b"]}`, ``, "", "DEPENDENCY"},
		{`"type":"array","items":{"$ref":"#"},"maxItems":1`, `"type":"array","items":{"$ref":"#"}`, "", "MAX_ITEMS"},
	})
}

// doubling is a schema of strings in which each definition uses the next one twice.
func doubling(depth int, root string) string {
	text := "{" + root + `,"definitions":{`
	for i := range depth {
		text += fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/definitions/d%d"},{"$ref":"#/definitions/d%[2]d"}]},`, i, i+1)
	}
	return text + fmt.Sprintf(`"d%d":{"type":"string"}}}`, depth)
}

func TestReferencesThatMultiplyAreTooComplex(t *testing.T) {
	const first = `"allOf":[{"$ref":"#/definitions/d0"}]`
	listed, modest := parse(t, api.JSONSchema, `{"enum":["a"]}`), parse(t, api.JSONSchema, doubling(8, first))
	assert.Empty(t, modest.Obstacles(listed))

	vast := parse(t, api.JSONSchema, doubling(60, `"properties":{"p":{`+first+`}}`))
	assert.Contains(t, strings.Join(vast.Obstacles(parse(t, api.JSONSchema, `{"const":{"p":"a"}}`)), ""), "TOO_COMPLEX")
	assert.Contains(t, strings.Join(listed.Obstacles(parse(t, api.JSONSchema, doubling(60, first+`,"enum":["b"]`))), ""), "TOO_COMPLEX")

	decode, err := vast.Decoder(vast)
	require.NoError(t, err)
	require.ErrorContains(t, decode([]byte(`{"p":"a"}`), new(row)), "too complex")
	require.NoError(t, decode([]byte(`{"q":"a"}`), new(row)), "each value has a budget of its own")
}

func TestAFormatIsStillEnforced(t *testing.T) {
	_, err := parse(t, api.JSONSchema, `{"format":"date"}`).Encode(nil, "soon")
	assert.ErrorContains(t, err, "is not valid date")
}

func drawRules(t *rapid.T, depth int) any {
	if depth == 0 {
		return rapid.SampledFrom([]any{true, false, row{"type": "string"}, row{"type": "integer"}, row{"type": "number"}}).Draw(t, "leaf")
	}
	rules := row{}
	for range rapid.IntRange(1, 3).Draw(t, "keywords") {
		switch keyword := rapid.SampledFrom(strings.Fields(`type enum minimum exclusiveMinimum maximum exclusiveMaximum multipleOf minLength maxLength
			minItems maxItems minProperties uniqueItems items additionalItems contains properties patternProperties additionalProperties propertyNames
			required dependencies anyOf allOf not if then else`)).Draw(t, "keyword"); keyword {
		case "type":
			rules[keyword] = rapid.SampledFrom([]any{"integer", "number", "object", "array", []any{"null", "string"}}).Draw(t, keyword)
		case "enum":
			rules[keyword] = []any{rapid.SampledFrom(samples).Draw(t, keyword)}
		case "uniqueItems":
			rules[keyword] = true
		case "required":
			rules[keyword] = []any{rapid.SampledFrom([]any{"a", "b"}).Draw(t, keyword)}
		case "properties", "patternProperties", "dependencies":
			rules[keyword] = row{rapid.SampledFrom([]string{"a", "b"}).Draw(t, keyword): drawRules(t, depth-1)}
		case "anyOf", "allOf":
			rules[keyword] = []any{drawRules(t, depth-1), drawRules(t, depth-1)}
		case "items", "additionalItems", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else":
			if rules[keyword] = drawRules(t, depth-1); keyword == "items" && rapid.Bool().Draw(t, "tuple") {
				rules[keyword] = []any{rules[keyword]}
			}
		default:
			rules[keyword] = rapid.IntRange(1, 3).Draw(t, keyword)
		}
	}
	return rules
}

var samples = func() (values []any) {
	for text := range strings.FieldsSeq(`null true 0 1 1.5 2 3 4 "" "a" "abc" "abcd" [] [1] ["a"] [1,1] [1,"a"] ["a",1.5,2] [[],{},1,2]
		{} {"a":1} {"a":"a"} {"b":1.5} {"b":"a"} {"ab":1} {"c":null} {"a":1,"b":"a"} {"a":{},"b":[],"c":1}`) {
		values = append(values, json.RawMessage(text))
	}
	return values
}()

// The validator is the oracle: what the comparison calls compatible must take every sample that the writer does.
func TestCompatibleJSONSchemasAcceptTheWritersValues(t *testing.T) {
	compatible := 0
	rapid.Check(t, func(t *rapid.T) {
		texts := make([]string, 6)
		for i := range texts {
			texts[i] = string(api.Marshal(drawRules(t, 1+i%2)))
		}
		for _, readerText := range texts {
			reader := parse(t, api.JSONSchema, readerText)
			for _, writerText := range texts {
				writer := parse(t, api.JSONSchema, writerText)
				if obstacles := reader.Obstacles(writer); len(obstacles) > 0 {
					require.NotEqual(t, readerText, writerText, obstacles)
					continue
				}
				if readerText != writerText {
					compatible++
				}
				for _, sample := range samples {
					if _, err := writer.Encode(nil, sample); err == nil {
						_, err = reader.Encode(nil, sample)
						require.NoError(t, err, "%s\nreader %s\nwriter %s", sample, readerText, writerText)
					}
				}
			}
		}
	})
	assert.Positive(t, compatible)
}
