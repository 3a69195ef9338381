package shardlog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

const (
	lineSizeMax   = 64 << 20
	byteOrderMark = "\ufeff"
)

var (
	errNoHeader = errors.New("it does not begin as the file of a shard does")
	errDamaged  = errors.New("it is damaged")
)

// line is any but the first.
type line[R any] struct {
	Item   uint64 `json:"item"`
	Result *R     `json:"result,omitempty"`
	End    bool   `json:"end,omitempty"`
}

// reader reads one shard's file.
type reader struct {
	path   string
	file   *os.File
	lines  *bufio.Scanner
	header Header
	next   uint64 // the item whose result is due
	number int    // of the latest line
	intact int64  // how many bytes have made sense
	ended  bool
}

func openReader(path string) (*reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &reader{path: path, file: file, lines: bufio.NewScanner(file)}
	r.lines.Buffer(nil, lineSizeMax)
	r.lines.Split(wholeLines)
	if err = errNoHeader; r.scan() && json.Unmarshal(bytes.TrimPrefix(r.lines.Bytes(), []byte(byteOrderMark)), &r.header) == nil {
		err = r.header.validate()
	}
	if err != nil {
		r.close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r.next, r.intact = uint64(r.header.Index), int64(len(r.lines.Bytes()))
	return r, nil
}

// wholeLines keeps each line's end, so that its size is known.
func wholeLines(data []byte, atEnd bool) (advance int, line []byte, err error) {
	advance, _, err = bufio.ScanLines(data, atEnd)
	if advance == 0 {
		return 0, nil, err
	}
	return advance, data[:advance], err
}

func (r *reader) scan() bool {
	r.number++
	return r.lines.Scan()
}

func (r *reader) close() { _ = r.file.Close() } // it was only read

// read returns the next result, or io.EOF. It skips repeats, which come of a scheduler
// that ran one shard twice at once.
func read[R any](r *reader) (*R, error) {
	for !r.ended && r.scan() {
		var l line[R]
		content := r.lines.Bytes()
		if json.Unmarshal(content, &l) != nil || l.Item > r.next || !l.End && (l.Result == nil || content[len(content)-1] != '\n') {
			return nil, fmt.Errorf("%s: line %d: %w", r.path, r.number, errDamaged)
		}
		r.intact += int64(len(content))
		if r.ended = l.End; !r.ended && l.Item == r.next {
			r.next += uint64(r.header.Count)
			return l.Result, nil
		}
	}
	if err := r.lines.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", r.path, err)
	}
	return nil, io.EOF
}

// skim reads on to where the results end.
func (r *reader) skim() (err error) {
	for err == nil {
		_, err = read[struct{}](r)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
