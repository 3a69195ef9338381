package catalog

import (
	"encoding/json"
	"slices"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/registry/internal/api"
)

// Record is one change. A nil value deletes its key.
type Record struct {
	Key, Value []byte
	Adds       *api.Version // set if it registers a version
}

// The types of key. The first three are Confluent's.
const (
	keySchema = "SCHEMA"
	keyConfig = "CONFIG"
	keyMode   = "MODE"
	keyLeader = "LEADER"
	// keyLastID outlives the tombstone of the newest schema, whose id would otherwise be given out again.
	keyLastID = "LAST_ID"
)

type key struct {
	Type    string `json:"keytype"`
	Subject string `json:"subject,omitempty"`
	Version int32  `json:"version,omitempty"`
	Magic   int    `json:"magic"`
}

type leaderValue struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

type lastIDValue struct {
	ID int32 `json:"id"`
}

func keyOf(v api.Version) key { return key{keySchema, v.Subject, v.Version, 1} }

func put[T any](k key, value T) Record { return Record{Key: api.Marshal(k), Value: api.Marshal(value)} }

func tombstone(k key) Record { return Record{Key: api.Marshal(k)} }

// Announce is the record by which a server says that it leads.
func Announce(leader netsim.Address) Record { return put(key{Type: keyLeader}, leaderValue(leader)) }

// Apply takes the topic's next record. It passes over one that no registry wrote.
func (c *Catalog) Apply(keyText, value []byte) {
	var k key
	if json.Unmarshal(keyText, &k) != nil {
		return
	}
	switch k.Type {
	case keySchema:
		if v, ok := decode[api.Version](value); value == nil {
			c.remove(k.Subject, k.Version)
		} else if ok && keyOf(v) == k && v.Version > 0 && v.ID > 0 {
			c.remove(k.Subject, k.Version)
			c.insert(v)
		}
	case keyConfig:
		store(c.configs, k.Subject, value)
	case keyMode:
		store(c.modes, k.Subject, value)
	case keyLeader:
		if leader, ok := decode[leaderValue](value); ok {
			c.leader = netsim.Address(leader)
		}
	case keyLastID:
		last, _ := decode[lastIDValue](value)
		c.lastID = max(c.lastID, last.ID)
	}
}

func decode[T any](text []byte) (value T, ok bool) {
	ok = json.Unmarshal(text, &value) == nil
	return value, ok
}

func store[T any](settings map[string]T, subject string, text []byte) {
	if value, ok := decode[T](text); ok {
		settings[subject] = value
	} else if text == nil {
		delete(settings, subject)
	}
}

func (c *Catalog) insert(v api.Version) {
	v.GUID = guidOf(v.Schema)
	i, _ := search(c.subjects[v.Subject], v.Version)
	c.subjects[v.Subject] = slices.Insert(c.subjects[v.Subject], i, v)
	c.byID[v.ID], c.byGUID[v.GUID], c.lastID = append(c.byID[v.ID], v), v.ID, max(c.lastID, v.ID)
}

func (c *Catalog) remove(subject string, number int32) {
	i, found := search(c.subjects[subject], number)
	if !found {
		return
	}
	gone := c.subjects[subject][i]
	if c.subjects[subject] = slices.Delete(c.subjects[subject], i, i+1); len(c.subjects[subject]) == 0 {
		delete(c.subjects, subject)
	}
	uses := slices.DeleteFunc(c.byID[gone.ID], func(v api.Version) bool { return keyOf(v) == keyOf(gone) })
	if c.byID[gone.ID] = uses; len(uses) == 0 {
		delete(c.byID, gone.ID)
	}
	if c.byGUID[gone.GUID] == gone.ID && !slices.ContainsFunc(uses, func(v api.Version) bool { return v.GUID == gone.GUID }) {
		delete(c.byGUID, gone.GUID)
	}
}
