package streams

import (
	"errors"
	"slices"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/streams/internal/store"
)

// ErrNotHere means that the key's task does not run on this instance: another has it, or it is being moved or restored.
var ErrNotHere = errors.New("the key's task is not running on this instance")

// Lookup returns a key's committed row, or nil if it has none. It blocks only if a serde does.
func Lookup[K, V any](i *Instance, table Table[K, V], key K) (*Record[K, V], error) {
	tasks, count, err := committedStates(i, table)
	if err != nil {
		return nil, err
	}
	// All are searched, since the input's producer may have had another partitioner.
	for _, t := range tasks {
		if row, err := table.get(t.state, key); row != nil || err != nil {
			return row, err
		}
	}
	data, err := table.locate(i.settings.ApplicationID, key)
	if err == nil && !slices.ContainsFunc(tasks, func(t taskState) bool { return t.partition == client.PartitionForKey(data, count) }) {
		err = ErrNotHere
	}
	return nil, err
}

// Scan returns the committed rows of the tasks that are running on this instance, by partition and then by key.
func Scan[K, V any](i *Instance, table Table[K, V]) (rows []Record[K, V], err error) {
	tasks, _, err := committedStates(i, table)
	for _, t := range tasks {
		keys, err := table.keys(t.state)
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			row, err := table.get(t.state, key)
			if err != nil {
				return nil, err
			}
			if row != nil {
				rows = append(rows, *row)
			}
		}
	}
	return rows, err
}

type taskState struct {
	state
	partition int32
}

// committedStates takes snapshots of the running tasks that have the table, and counts its partitions.
func committedStates[K, V any](i *Instance, table Table[K, V]) (states []taskState, count int32, err error) {
	if table.node == nil || table.topology != i.topology {
		return nil, 0, errors.New("the table is not part of the instance's topology")
	}
	id := i.settings.ApplicationID
	for _, t := range i.tasks {
		if t.role != running || !slices.Contains(i.parts[t.id.Part].sources, table.sources[0]) {
			continue
		}
		views := map[*storeSpec]store.View{}
		for _, spec := range i.parts[t.id.Part].stores {
			views[spec] = t.byStore[spec].Committed()
		}
		states = append(states, taskState{state{id, func(spec *storeSpec) store.View { return views[spec] }}, t.id.Partition})
	}
	return states, part{sources: table.sources}.tasks(id, i.partitions), nil
}
