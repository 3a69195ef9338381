package checker

import "github.com/kafsim/kafsim/checker/history"

// grid holds a value for each process and partition, zero at first.
type grid[T any] struct {
	rows  [][]T // by process; nil until it is used
	width int
}

func newGrid[T any](h *history.History) grid[T] {
	return grid[T]{rows: make([][]T, len(h.Clients)), width: len(h.Partitions)}
}

func (g grid[T]) at(process history.Process, partition history.PartitionID) *T {
	if g.rows[process] == nil {
		g.rows[process] = make([]T, g.width)
	}
	return &g.rows[process][partition]
}
