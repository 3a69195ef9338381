// Package stored opens a history in any format that kafsim knows, and judges it.
package stored

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/jepsen"
	"github.com/kafsim/kafsim/checker/jsonl"
	"github.com/kafsim/kafsim/checker/verdict"
)

// Format is the format of a history's file.
type Format string

// The formats.
const (
	EDN   Format = "edn"   // Jepsen's
	JSONL Format = "jsonl" // kafsim's
)

// File is a history that has been read.
type File struct {
	Format     Format
	Operations int
	Faults     []history.Fault
	// CutAt is the line at which the file broke off, or zero if it is whole.
	CutAt int
	// GapAt is the first line of EDN before which some are missing, or zero.
	GapAt int

	own    *history.History // nil for EDN
	jepsen *jepsen.History  // nil for JSONL
}

var jsonPattern = regexp.MustCompile(`^\s*\{\s*"`)

// sizeMax is about fifteen million operations.
const sizeMax = 4 << 30

var errTooLarge = fmt.Errorf("the history is too large: the limit is %d GiB, uncompressed", sizeMax>>30)

// Read tells the format, gzip and the encoding from the content.
func Read(in io.Reader) (*File, error) {
	if file, ok := in.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > sizeMax {
			return nil, errTooLarge
		}
	}
	in, start, err := peek(in)
	if bytes.HasPrefix(start, []byte("\x1f\x8b")) {
		if in, err = gzip.NewReader(in); err != nil {
			return nil, fmt.Errorf("the gzip header is damaged: %w", err)
		}
	} else if err != nil {
		return nil, err
	}
	// An error that this meets comes again after the lines before it.
	in, start, _ = peek(transform.NewReader(&bounded{in, sizeMax}, unicode.BOMOverride(transform.Nop)))
	if jsonPattern.Match(start) {
		file, err := jsonl.Read(in)
		if err != nil {
			return nil, err
		}
		return &File{Format: JSONL, Operations: len(file.History.Ops), Faults: file.Faults, CutAt: file.CutAt, own: file.History}, nil
	}
	h, err := jepsen.Read(in)
	if err != nil {
		return nil, err
	}
	return &File{Format: EDN, Operations: h.Operations(), Faults: h.Faults, CutAt: h.CutAt, GapAt: h.GapAt, jepsen: h}, nil
}

// bounded refuses a stream whose size shows only as it is read.
type bounded struct {
	in   io.Reader
	left int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.in.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, errTooLarge
	}
	return n, err
}

// peek returns the start of a stream, and a stream that still has it.
func peek(in io.Reader) (whole io.Reader, start []byte, err error) {
	buffered := bufio.NewReaderSize(in, 64<<10)
	if start, err = buffered.Peek(512); errors.Is(err, io.EOF) {
		return bytes.NewReader(start), start, nil
	}
	return buffered, start, err
}

// History returns the history in kafsim's own form. For EDN, see jepsen.History.Convert.
func (f *File) History() *history.History {
	if f.Format == EDN {
		return f.jepsen.Convert()
	}
	return f.own
}

// Subscribes tells whether any consumer is a member of a group.
func (f *File) Subscribes() bool {
	if f.Format == EDN {
		return f.jepsen.Subscribes()
	}
	return slices.ContainsFunc(f.own.Clients, func(c history.Client) bool { return c.Group != history.NoGroup })
}

// Check judges the history by kafsim's rules.
func (f *File) Check() verdict.Verdict {
	if f.Format == EDN {
		return f.jepsen.Check()
	}
	return verdict.Of(checker.Check(f.own))
}

// CheckAsJepsen judges the history by Jepsen's rules. Of JSONL it judges the
// history.edn that jepsen.WriteHistory gives, and witnesses name the lines of that.
func (f *File) CheckAsJepsen(options jepsen.Options) (verdict.Verdict, error) {
	h := f.jepsen
	if f.Format == JSONL {
		var text bytes.Buffer
		err := jepsen.WriteHistory(&text, f.own, f.Faults)
		if err == nil {
			h, err = jepsen.Read(&text)
		}
		if err != nil {
			return verdict.Verdict{}, fmt.Errorf("the history cannot be put in Jepsen's form: %w", err)
		}
	}
	return h.CheckAsJepsen(options), nil
}
