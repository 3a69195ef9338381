// Package lines reads a file that holds one entry a line, and whose writer may
// have been stopped in the middle of the last.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

const sizeMax = 64 << 20

// Each calls parse for every line that is not blank. The text is valid only during the call.
//
// If parse returns io.ErrUnexpectedEOF for the last line, or the stream breaks
// off, Each returns the number of the first line that is missing. Any other
// error is returned with its line number.
func Each(in io.Reader, parse func(number int, text []byte) error) (cutAt int, err error) {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(make([]byte, 64<<10), sizeMax)
	scanner.Split(splitLines())
	number := 0
	for scanner.Scan() {
		number++
		text := bytes.TrimSpace(scanner.Bytes())
		if len(text) == 0 {
			continue
		}
		if cutAt > 0 {
			return 0, fmt.Errorf("line %d: the entry stops short, although more lines follow; each must be whole on one line", cutAt)
		}
		if err := parse(number, text); errors.Is(err, io.ErrUnexpectedEOF) {
			cutAt = number
		} else if err != nil {
			return 0, fmt.Errorf("line %d: %w", number, err)
		}
	}
	switch err := scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return 0, fmt.Errorf("line %d: longer than %d MiB", number+1, sizeMax>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		if cutAt == 0 {
			cutAt = number + 1
		}
	case err != nil:
		return 0, fmt.Errorf("line %d: %w", number+1, err)
	}
	return cutAt, nil
}

// splitLines is bufio.ScanLines, but does not search the start of a long line again after each read.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

// Excerpt shortens a piece of a line for a message.
func Excerpt[Text string | []byte](text Text) string {
	const lengthMax = 40
	if len(text) <= lengthMax {
		return string(text)
	}
	return string(bytes.ToValidUTF8([]byte(text[:lengthMax]), nil)) + "..."
}
