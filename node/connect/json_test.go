package connect

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func drawValue(t *rapid.T, depth int) Value {
	switch kind := rapid.IntRange(0, 4+2*min(depth, 1)).Draw(t, "kind"); kind {
	case 0:
		return Value{}
	case 1:
		return Bool(rapid.Bool().Draw(t, "bool"))
	case 2:
		return Int(rapid.Int64().Draw(t, "int"))
	case 3:
		return String(rapid.String().Draw(t, "string"))
	case 4:
		return Bytes(append([]byte{0}, rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")...))
	case 5: // an array's items have one schema
		item := drawValue(t, depth-1)
		return List(item, item)
	}
	var fields Fields
	for _, name := range rapid.SliceOfNDistinct(rapid.StringN(1, 5, -1), 1, 3, rapid.ID).Draw(t, "names") {
		fields = append(fields, Field{name, drawValue(t, depth-1)})
	}
	return Struct(fields)
}

func TestJSONWithASchemaComesBackAsItWas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		converter, value := jsonConverter{schemas: true}, drawValue(t, 3)
		data, err := converter.Encode("topic", value)
		require.NoError(t, err)
		require.True(t, data == nil || json.Valid(data), "%s", data)
		decoded, err := converter.Decode("topic", data)
		require.NoError(t, err)
		require.Equal(t, value, decoded)
	})
}

func TestDamagedJSONIsRefusedWithoutAPanic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		converter := jsonConverter{schemas: true}
		data, _ := converter.Encode("topic", Struct(Fields{{"f", drawValue(t, 2)}}))
		data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.SampledFrom([]byte(`{}[]",:\ 0e-x`)).Draw(t, "byte")
		if _, err := converter.Decode("topic", data); !json.Valid(data) {
			require.Error(t, err)
		}
	})
}
