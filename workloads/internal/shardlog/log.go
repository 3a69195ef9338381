package shardlog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
)

// Log is the file of a shard that is running.
type Log[R any] struct {
	// Done counts the results that it holds.
	Done uint64
	// Ended says that no more belong into it.
	Ended bool

	path   string
	header Header
	file   *os.File
}

// Open creates a shard's file in a directory, or takes it up where its results end.
func Open[R any](directory string, header Header) (*Log[R], error) {
	header.Format = format
	l := &Log[R]{path: filepath.Join(directory, header.fileName()), header: header}
	err := l.resume()
	if errors.Is(err, fs.ErrNotExist) {
		err = l.create()
	}
	if err == nil {
		l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	return l, err
}

func (l *Log[R]) create() error {
	content, err := json.Marshal(l.header)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o777); err != nil {
		return err
	}
	return maybe.WriteFile(l.path, append(content, '\n'), 0o666)
}

// resume cuts off whatever a kill or a power loss has torn, to be done again.
func (l *Log[R]) resume() error {
	r, err := openReader(l.path)
	if err != nil {
		return err
	}
	defer r.close()
	if difference := r.header.difference(l.header); difference != "" || r.header.Index != l.header.Index {
		return fmt.Errorf("%s is left from other work (%s): remove it, or choose another --out", l.path, cmp.Or(difference, "another shard"))
	}
	err = r.skim()
	l.Done, l.Ended = r.next/uint64(l.header.Count), r.ended
	if errors.Is(err, errDamaged) {
		return os.Truncate(l.path, r.intact)
	}
	return err
}

// Results yields those that the file holds.
func (l *Log[R]) Results() iter.Seq2[Item[R], error] {
	return Results[R](&Set{paths: []string{l.path}})
}

// Append adds the result of the shard's next item.
func (l *Log[R]) Append(result *R) error {
	err := l.write(line[R]{Result: result})
	l.Done++
	return err
}

// Close first marks the shard as ended, if it is.
func (l *Log[R]) Close(ended bool) (err error) {
	if ended && !l.Ended {
		err = errors.Join(l.write(line[R]{End: true}), l.file.Sync())
	}
	return errors.Join(err, l.file.Close())
}

func (l *Log[R]) write(next line[R]) error {
	next.Item = uint64(l.header.Index) + l.Done*uint64(l.header.Count)
	content, err := json.Marshal(next)
	if err == nil {
		_, err = l.file.Write(append(content, '\n'))
	}
	return err
}
