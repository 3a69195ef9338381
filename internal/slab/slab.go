// Package slab hands out many short slices for the price of one allocation.
package slab

// length is small, since each slice keeps its whole slab alive.
const length = 32

// Of is a source of slices. The zero value is ready.
type Of[T any] struct{ rest []T }

// Take returns count zero values that nothing else refers to.
func (s *Of[T]) Take(count int) []T {
	if count > length/4 {
		return make([]T, count)
	}
	if count > len(s.rest) {
		s.rest = make([]T, length)
	}
	taken := s.rest[:count:count]
	s.rest = s.rest[count:]
	return taken
}
