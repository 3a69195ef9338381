// Package store is a task's state: a sorted map in memory, whose committed
// changes go to a file together with the changelog offset that they reflect.
package store

import (
	"iter"

	"github.com/tidwall/btree"

	"github.com/kafsim/kafsim/disk"
)

// treeDegree is small, since the first change after each commit copies the nodes above it.
const treeDegree = 8

// Entry is what a key holds. A nil Value deletes it.
type Entry struct {
	Value     []byte
	Timestamp int64
}

// View is a store's content at one time.
type View struct {
	entries *btree.Map[string, Entry]
	clock   int64
	bytes   int // of the keys and values
}

// Get returns a key's entry, whose Value is nil if there is none.
func (v View) Get(key []byte) Entry {
	entry, _ := v.entries.Get(string(key))
	return entry
}

// From lists the entries in order, from a key on. The store must not change meanwhile.
func (v View) From(key []byte) iter.Seq2[string, Entry] {
	return func(yield func(string, Entry) bool) { v.entries.Ascend(string(key), yield) }
}

// Clock is the latest timestamp that was ever put. Being a function of the changelog, it outlives the task's owner.
func (v View) Clock() int64 { return v.clock }

func (v View) fork() View {
	v.entries = v.entries.Copy()
	return v
}

func (v *View) put(key string, entry Entry) {
	var old Entry
	if entry.Value == nil {
		old, _ = v.entries.Delete(key)
	} else {
		old, _ = v.entries.Set(key, entry)
		v.bytes += len(key) + len(entry.Value)
	}
	if old.Value != nil {
		v.bytes -= len(key) + len(old.Value)
	}
	v.clock = max(v.clock, entry.Timestamp)
}

// Store is a View that takes changes. Those since the last Commit are in memory only.
type Store struct {
	View
	committed View
	position  int64
	changes   []byte // since the last commit, encoded for the journal
	journal   journal
}

// Open loads as much of a store's file as is intact. Without files it lives in memory.
func Open(files *disk.FS, path string) (*Store, error) {
	s := &Store{View: emptyView(), journal: journal{files: files, path: path}}
	var err error
	s.position, err = s.journal.load(s.put)
	s.committed = s.fork()
	return s, err
}

func emptyView() View { return View{entries: btree.NewMap[string, Entry](treeDegree)} }

// Put changes a key. The value must not be modified afterwards.
func (s *Store) Put(key []byte, entry Entry) {
	name := string(key)
	s.put(name, entry)
	s.changes = appendEntry(s.changes, name, entry)
}

// Committed is the content as of the last Commit. Nothing ever changes it.
func (s *Store) Committed() View { return s.committed }

// Position is the checkpoint: the committed content reflects the changelog below this offset.
func (s *Store) Position() int64 { return s.position }

// Commit keeps the changes, which bring the store up to a position in its changelog.
func (s *Store) Commit(position int64) error {
	if s.position = position; len(s.changes) == 0 {
		return nil
	}
	s.committed = s.fork()
	changes := s.changes
	s.changes = changes[:0]
	if s.journal.outgrows(s.View) {
		return s.journal.rewrite(s.View, position)
	}
	return s.journal.append(changes, position)
}

// Rollback undoes the changes since the last Commit.
func (s *Store) Rollback() {
	if len(s.changes) > 0 {
		s.View, s.changes = s.committed.fork(), s.changes[:0]
	}
}

// Wipe empties the store, so that it is restored from the start.
func (s *Store) Wipe() error {
	*s = Store{View: emptyView(), committed: emptyView(), journal: s.journal}
	return s.journal.rewrite(s.View, 0)
}
