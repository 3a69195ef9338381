// Package parallel does independent runs at once, and hands their results over in order.
package parallel

import (
	"context"
	"iter"
)

// leadMax is how many results for each job may wait behind a slow run. It keeps memory flat.
const leadMax = 32

// InOrder yields do(0), do(1) and so on, from parallel jobs. It starts no run
// once more(index) is false, but completes those begun, so the results are
// always a prefix. Cancelling ends it at once; the runs under way are dropped.
func InOrder[T any](ctx context.Context, jobs int, more func(index uint64) bool, do func(index uint64) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		jobs := max(1, jobs)
		queue := make(chan chan T, leadMax*jobs)
		go dispatch(ctx, jobs, queue, more, do)
		for result := range queue {
			select {
			case t := <-result:
				if !yield(t) || ctx.Err() != nil {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}

func dispatch[T any](ctx context.Context, jobs int, queue chan<- chan T, more func(uint64) bool, do func(uint64) T) {
	defer close(queue)
	busy := make(chan struct{}, jobs)
	for index := uint64(0); ; index++ {
		result := make(chan T, 1)
		if !send(ctx, busy, struct{}{}) || !more(index) || !send(ctx, queue, result) {
			return
		}
		go func() {
			result <- do(index)
			<-busy
		}()
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
