package broker

import "slices"

// spares holds things that have served, so that a request allocates nothing.
type spares[T any] []*T

func (s *spares[T]) take() (item *T, fresh bool) {
	last := len(*s) - 1
	if last < 0 {
		return new(T), true
	}
	item, *s = (*s)[last], (*s)[:last]
	return item, false
}

// resized leaves the items as they were, to be overwritten.
func resized[T any](items []T, count int) []T { return slices.Grow(items[:0], count)[:count] }
