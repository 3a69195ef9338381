// Package shardlog keeps the results of one shard of some work in a file that only
// grows, so that a killed shard can resume and the shards can be merged.
//
// The work is a row of items, of which shard I of N takes I, I+N and so on. The file has
// a JSON line for its header, one for the result of each item, and one that says it has ended.
package shardlog

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

const format = 1

// CountMax bounds the shards of one task, since merging has them all open.
const CountMax = 4096

// Header says which shard of what a file holds.
type Header struct {
	Format  int    `json:"format"`
	Kind    string `json:"kind"`   // such as "sweep"
	Version string `json:"kafsim"` // that wrote it
	Index   int    `json:"shard"`
	Count   int    `json:"shards"`
	// Task holds, under names that a user knows, all that must be the same in each shard.
	Task map[string]string `json:"task"`
	// Details is whatever else it takes to merge.
	Details json.RawMessage `json:"details"`
}

func (h Header) fileName() string { return fmt.Sprintf("shard-%d-of-%d.jsonl", h.Index, h.Count) }

const filePattern = "shard-*-of-*.jsonl"

func (h Header) validate() error {
	switch {
	case h.Format > format:
		return fmt.Errorf("format %d is newer than this kafsim, which reads format %d: upgrade kafsim", h.Format, format)
	case h.Format < 1 || h.Index < 0 || h.Index >= h.Count || h.Count > CountMax:
		return errNoHeader
	}
	return nil
}

// difference says how a shard's work is not that of another, or is empty.
func (h Header) difference(other Header) string {
	differs := func(name, own, others string) string {
		return fmt.Sprintf("its %s is %.80q, not %.80q", name, own, others)
	}
	switch {
	case h.Kind != other.Kind:
		return differs("kind", h.Kind, other.Kind)
	case h.Version != other.Version:
		return differs("version of kafsim", h.Version, other.Version)
	case h.Count != other.Count:
		return fmt.Sprintf("it is one of %d shards, not of %d", h.Count, other.Count)
	}
	for _, name := range slices.Sorted(maps.Keys(other.Task)) {
		if h.Task[name] != other.Task[name] {
			return differs(name, h.Task[name], other.Task[name])
		}
	}
	return ""
}
