package jsonl

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzPlainReaderAgreesWithJSON(f *testing.F) {
	content, err := os.ReadFile("testdata/format-1.jsonl")
	require.NoError(f, err)
	var plain plainReader
	taken := 0
	for text := range bytes.SplitSeq(content, []byte("\n")) {
		if _, ok := plain.read(text); ok {
			f.Add(text)
			taken++
		}
	}
	require.Equal(f, 7, taken)
	f.Fuzz(func(t *testing.T, text []byte) {
		if got, ok := plain.read(text); ok {
			var want line
			require.NoError(t, json.Unmarshal(text, &want))
			require.Equal(t, want.Op, got)
		}
	})
}
