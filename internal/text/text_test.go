package text_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/kafsim/kafsim/internal/text"
)

func TestDecodeGivesTheSameTextInEveryEncoding(t *testing.T) {
	for name, to := range map[string]encoding.Encoding{
		"UTF-8":              unicode.UTF8,
		"UTF-8 with mark":    unicode.UTF8BOM,
		"UTF-16LE":           unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE":           unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-16LE with mark": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with mark": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		"UTF-32LE with mark": utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"UTF-32BE with mark": utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
		"Latin-1":            charmap.ISO8859_1,
	} {
		data, err := to.NewEncoder().Bytes([]byte("# Zürich\r\na=1\rb=\t2\n\x1a"))
		require.NoError(t, err, name)
		decoded, err := text.Decode(data)
		require.NoError(t, err, name)
		require.Equal(t, "# Zürich\na=1\nb=\t2\n", decoded, name)
	}
}

func TestDecodeRefusesWhatIsNotText(t *testing.T) {
	for data, message := range map[string]string{
		"\x1f\x8b\x08\x00\x00\x00\x00\x00": "not a text file: line 1",
		"acks=all\nretries=\x003\n":        "not a text file: line 2 holds the control character 0x00",
		"\xff\xfea\x00=":                   "starts as UTF-16 but is cut short",
	} {
		_, err := text.Decode([]byte(data))
		require.ErrorContains(t, err, message)
	}
}

func TestReadFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	_, err := text.ReadFile(path, 4)
	require.ErrorIs(t, err, os.ErrNotExist)

	require.NoError(t, os.WriteFile(path, []byte("a=1\n"), 0o600))
	content, err := text.ReadFile(path, 4)
	require.NoError(t, err)
	require.Equal(t, "a=1\n", content)

	_, err = text.ReadFile(path, 3)
	require.EqualError(t, err, path+": file is too large: the limit is 3 bytes")

	_, err = text.ReadFile(filepath.Dir(path), 4)
	require.ErrorContains(t, err, filepath.Dir(path)+": ")
}
