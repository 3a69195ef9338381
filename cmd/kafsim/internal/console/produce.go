package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/internal/kgoconfig"
)

const (
	lineSizeMax      = 128 << 20
	bufferedBytesMax = 2 * lineSizeMax
)

// Producer sends each line of its input as a record.
type Producer struct {
	Target
	Topic      string
	Properties map[string]string // of the lines' format
	Sync       bool              // wait for each record before the next is read
	Prompt     func()            // runs before each line
}

// Run sends until the input or the context ends, and waits for what it has sent. It stops at the first failure.
func (p *Producer) Run(ctx context.Context, input io.Reader) error {
	format, err := newLineFormat(p.Properties)
	options, optionsErr := kgoconfig.Producer(p.Settings)
	if err := errors.Join(err, optionsErr); err != nil {
		return err
	}
	client, err := p.connect(ctx, append(options, kgo.DefaultProduceTopic(p.Topic), kgo.MaxBufferedBytes(bufferedBytesMax))...)
	if err != nil {
		return err
	}
	defer client.Close()

	reading, stop := context.WithCancel(ctx)
	defer stop()
	outcome := tally{stop: stop}
	lines, patient := readLines(reading, input), context.WithoutCancel(ctx)
	for number := 1; err == nil; number++ {
		p.Prompt()
		var record *kgo.Record
		if record, err = format.next(reading, lines); err == nil {
			client.Produce(patient, record, outcome.promise(number))
		} else if !errors.Is(err, io.EOF) {
			err = fmt.Errorf("line %d: %w", number, err)
		}
		if p.Sync {
			_ = client.Flush(patient) // it fails only with its context
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, client.Flush(patient), outcome.err())
}

// tally counts the records that were not acknowledged.
type tally struct {
	stop   func()
	mutex  sync.Mutex
	failed int
	first  error
}

func (t *tally) promise(line int) func(*kgo.Record, error) {
	return func(record *kgo.Record, err error) {
		if err == nil {
			return
		}
		t.mutex.Lock()
		defer t.mutex.Unlock()
		if t.failed++; t.first == nil {
			t.first = fmt.Errorf("line %d to topic %s: %w", line, record.Topic, err)
			t.stop()
		}
	}
}

func (t *tally) err() error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.failed > 1 {
		return fmt.Errorf("%w\n%d records were not acknowledged", t.first, t.failed)
	}
	return t.first
}

type line struct {
	text string
	err  error
}

// readLines reads on a goroutine of its own, since nothing interrupts the read of a terminal.
func readLines(ctx context.Context, input io.Reader) <-chan line {
	lines := make(chan line, 16)
	go func() {
		scanner := bufio.NewScanner(input)
		scanner.Buffer(nil, lineSizeMax)
		for next := (line{}); next.err == nil && ctx.Err() == nil; {
			if scanner.Scan() {
				next.text = scanner.Text()
			} else if next.err = scanner.Err(); next.err == nil {
				next.err = io.EOF
			}
			select {
			case lines <- next:
			case <-ctx.Done():
			}
		}
	}()
	return lines
}

// next gives io.EOF at the end of the lines or of the context.
func (f *lineFormat) next(ctx context.Context, lines <-chan line) (*kgo.Record, error) {
	select {
	case next := <-lines:
		if ctx.Err() != nil {
			return nil, io.EOF
		}
		if next.err != nil {
			return nil, next.err
		}
		return f.parse(next.text)
	case <-ctx.Done():
		return nil, io.EOF
	}
}
