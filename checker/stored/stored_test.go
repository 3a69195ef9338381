package stored_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/jepsen"
	"github.com/kafsim/kafsim/checker/jsonl"
	"github.com/kafsim/kafsim/checker/stored"
)

const (
	sampleEDN   = "../jepsen/testdata/histories/h020.edn"
	sampleJSONL = "../jsonl/testdata/format-1.jsonl"
)

func content(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func open(t testing.TB, data []byte) *stored.File {
	t.Helper()
	file, err := stored.Read(bytes.NewReader(data))
	require.NoError(t, err)
	return file
}

func compressed(t *testing.T, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	_, err := zip.Write(data)
	require.NoError(t, err)
	require.NoError(t, zip.Close())
	return out.Bytes()
}

func TestEveryWayToSaveAFileGivesTheSame(t *testing.T) {
	for path, format := range map[string]stored.Format{sampleEDN: stored.EDN, sampleJSONL: stored.JSONL} {
		data := content(t, path)
		want := open(t, data)
		require.Equal(t, format, want.Format)
		require.True(t, want.Check().Failed())
		windows := append([]byte("\ufeff"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...)
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(data)
		require.NoError(t, err)
		for _, variant := range [][]byte{windows, wide, bytes.TrimSpace(data), compressed(t, data), compressed(t, windows)} {
			assert.Equal(t, want, open(t, variant))
		}
	}
}

func TestGzipThatIsCutOrDamaged(t *testing.T) {
	for _, path := range []string{sampleEDN, sampleJSONL} {
		zipped := compressed(t, content(t, path))
		for size := 10; size < len(zipped); size += 7 {
			require.Positive(t, open(t, zipped[:size]).CutAt, size)
		}
		zipped[len(zipped)-6]++
		_, err := stored.Read(bytes.NewReader(zipped))
		assert.ErrorIs(t, err, gzip.ErrChecksum)
	}
}

// exercise gives whatever is accepted to all that takes a history. Nothing may
// panic, and what kafsim writes of it must be readable.
func exercise(t *testing.T, data []byte) {
	file, err := stored.Read(bytes.NewReader(data))
	if err != nil {
		require.Regexp(t, `^(line \d+: |the gzip header)`, err.Error())
		return
	}
	require.NoError(t, jepsen.WriteResults(io.Discard, file.Check()))
	_, err = file.CheckAsJepsen(jepsen.Options{WriteDependencies: true})
	require.NoError(t, err)
	var text bytes.Buffer
	require.NoError(t, jsonl.Write(&text, file.History(), file.Faults))
	if file.Format == stored.JSONL {
		require.Equal(t, checker.Check(file.History()), checker.Check(open(t, text.Bytes()).History()))
	} else {
		checker.Check(file.History())
	}
}

func FuzzEDN(f *testing.F) {
	f.Add(content(f, sampleEDN))
	for _, name := range []string{"g0-hides-g1c", "read-then-vanishes", "group-consumes-twice", "cycle-through-failed-txns"} {
		f.Add(content(f, "../jepsen/testdata/edge-cases/"+name+".edn"))
	}
	f.Add([]byte(`#a{:type :invoke :process 0 :f :send :value [[:send "\u00e9" #{{\a (1.5 #_x ##Inf)}}]]}`))
	f.Fuzz(exercise)
}

func FuzzJSONL(f *testing.F) {
	f.Add(content(f, sampleJSONL))
	f.Fuzz(exercise)
}
