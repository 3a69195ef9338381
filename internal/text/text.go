// Package text reads text files in the encodings that editors and shells really write.
package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// ReadFile reads and decodes a file of at most sizeMax bytes. It may be a pipe.
// An error starts with the path and never quotes the content.
func ReadFile(path string, sizeMax int64) (string, error) {
	data, err := ReadBytes(path, sizeMax)
	var text string
	if err == nil {
		text, err = Decode(data)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// ReadBytes reads a file of at most sizeMax bytes. An error leaves the path for the caller to name.
func ReadBytes(path string, sizeMax int64) ([]byte, error) {
	data, err := readAtMost(path, sizeMax)
	if pathError := (*fs.PathError)(nil); errors.As(err, &pathError) {
		err = pathError.Err
	}
	return data, err
}

func readAtMost(path string, sizeMax int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, sizeMax+1))
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err == nil && int64(len(data)) > sizeMax {
		err = fmt.Errorf("file is too large: the limit is %d bytes", sizeMax)
	}
	return data, err
}

// Decode returns data as UTF-8, with no byte order mark and with "\n" ending
// its lines. It detects UTF-8, UTF-16 with or without a mark and UTF-32 with
// one, and takes anything else for Latin-1 as Windows extends it. Binary data
// is an error.
func Decode(data []byte) (string, error) {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if from, unitSize := detect(data); from != nil {
		if len(data)%unitSize != 0 {
			return "", fmt.Errorf("starts as UTF-%d but is cut short or mixes encodings: save it as UTF-8", 8*unitSize)
		}
		var err error
		if data, err = from.NewDecoder().Bytes(data); err != nil {
			return "", fmt.Errorf("cannot decode the text: %w", err)
		}
	}
	text := strings.TrimLeft(string(data), byteOrderMark)
	text = strings.TrimSuffix(text, endOfFileDOS)
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if at := strings.IndexFunc(text, isBinary); at >= 0 {
		return "", fmt.Errorf("not a text file: line %d holds the control character %#02x", 1+strings.Count(text[:at], "\n"), text[at])
	}
	return text, nil
}

const (
	byteOrderMark = "\ufeff"
	endOfFileDOS  = "\x1a"
)

func isBinary(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\f'
}

// detect returns data's encoding, nil for UTF-8, and the size of its code unit.
func detect(data []byte) (encoding.Encoding, int) {
	marked := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	// Without a mark, UTF-16 shows by the zero byte in each ASCII character.
	var zeros [2]int
	for i, b := range data[:min(len(data), 4096)] {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case marked("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), 4
	case marked("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), 4
	case marked("\xff\xfe"):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2
	case marked("\xfe\xff"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2
	case dominates(zeros[1], zeros[0], len(data)):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2
	case dominates(zeros[0], zeros[1], len(data)):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2
	case !utf8.Valid(data):
		return charmap.Windows1252, 1
	}
	return nil, 1
}

// dominates tells the zeros of UTF-16 from a stray one and from those of binary data.
func dominates(zeros, zerosOpposite, size int) bool {
	return zeros > min(size, 4096)/8 && zeros > 8*zerosOpposite
}
