package producer

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// memory accounts for buffer.memory. A batch holds its whole capacity, however empty it is.
type memory struct {
	free    int64
	waiters []uint64 // tickets, served in this order
	tickets uint64
}

func (p *Producer) allocate(size int, deadline time.Duration) error {
	m := &p.memory
	if int64(size) > p.settings.BufferMemory {
		return fmt.Errorf("a batch of %d bytes exceeds buffer.memory: %w", size, kerr.MessageTooLarge)
	}
	if len(m.waiters) > 0 || m.free < int64(size) {
		if err := p.awaitMemory(size, deadline); err != nil {
			return fmt.Errorf("buffer.memory is exhausted: %w", err)
		}
	}
	m.free -= int64(size)
	return nil
}

func (p *Producer) awaitMemory(size int, deadline time.Duration) error {
	m := &p.memory
	m.tickets++
	ticket := m.tickets
	m.waiters = append(m.waiters, ticket)
	defer func() {
		m.waiters = without(m.waiters, ticket)
		p.cluster.Changed.Notify()
	}()
	p.wake()
	for m.waiters[0] != ticket || m.free < int64(size) {
		if err := p.cluster.Wait(deadline); err != nil {
			return err
		}
		if err := p.Accepting(); err != nil {
			return err
		}
	}
	return nil
}

func (p *Producer) release(size int) {
	p.memory.free += int64(size)
	p.cluster.Changed.Notify()
}

func without[T comparable](items []T, item T) []T {
	if i := slices.Index(items, item); i >= 0 {
		return slices.Delete(items, i, i+1)
	}
	return items
}
