package serde_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/client/serde"
)

type order struct {
	Item  string `json:"item"`
	Count int    `json:"count"`
}

type cents int64

func requireEncoding[T any](t *testing.T, codec serde.Serde[T], value T, data []byte) {
	t.Helper()
	encoded, err := codec.Serialize("orders", value)
	require.NoError(t, err)
	assert.Equal(t, data, encoded)
	decoded, err := codec.Deserialize("orders", data)
	require.NoError(t, err)
	assert.Equal(t, value, decoded)
}

func refusal[T any](codec serde.Deserializer[T], data []byte) error {
	_, err := codec.Deserialize("orders", data)
	return err
}

func TestTheBytesAreJavas(t *testing.T) {
	requireEncoding(t, serde.Bytes{}, nil, nil)
	requireEncoding(t, serde.String{}, "é", []byte{0xc3, 0xa9})
	requireEncoding(t, serde.String{}, "", []byte{})
	requireEncoding(t, serde.Integer[int16]{}, -2, []byte{0xff, 0xfe})
	requireEncoding(t, serde.Integer[int32]{}, 258, []byte{0, 0, 1, 2})
	requireEncoding(t, serde.Integer[cents]{}, 1<<40, []byte{0, 0, 1, 0, 0, 0, 0, 0})
	requireEncoding(t, serde.JSON[order]{}, order{"tea", 2}, []byte(`{"item":"tea","count":2}`))
	requireEncoding(t, serde.Nullable(serde.String{}), nil, nil)
	requireEncoding(t, serde.Nullable(serde.String{}), new(""), []byte{})
}

func TestBytesOfAnotherTypeAreRefused(t *testing.T) {
	require.EqualError(t, refusal(serde.Integer[int64]{}, []byte("tea")), "it has 3 bytes, but an int64 has 8")
	require.EqualError(t, refusal(serde.String{}, []byte{0xff}), "it is not text in UTF-8")
	require.ErrorContains(t, refusal(serde.JSON[order]{}, []byte(`{"count":"two"}`)), "it is not the JSON of a serde_test.order")
	require.Error(t, refusal(serde.Nullable(serde.Integer[int32]{}), []byte{}))
	for _, err := range []error{refusal(serde.String{}, nil), refusal(serde.Integer[int32]{}, nil), refusal(serde.JSON[order]{}, nil)} {
		require.ErrorIs(t, err, serde.ErrNull)
	}
}
