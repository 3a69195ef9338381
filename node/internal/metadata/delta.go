package metadata

import (
	"cmp"
	"slices"
)

// Delta says what some records, or a snapshot, changed in an image. The new
// state is in the image. Act on Deleted first: a name may be in use again.
type Delta struct {
	Deleted    []DeletedTopic
	Configs    []*Topic       // topics that existed before and whose settings changed
	Partitions []PartitionRef // created or changed, each once; all are in the image
	Brokers    bool           // a registration changed
	// Stopped are replicas here that must cease to fetch until their next leader epoch.
	// No record says so, only a controller that pushes.
	Stopped []PartitionRef

	created []TopicID
}

// DeletedTopic names a topic that is gone.
type DeletedTopic struct {
	Name string
	ID   TopicID
}

// PartitionRef points to a partition of an image.
type PartitionRef struct {
	Topic *Topic
	Index int32
}

// State is the partition as the image has it now.
func (r PartitionRef) State() *Partition { return &r.Topic.Partitions[r.Index] }

// settle boils the notes of single records down to their net effect on m.
func (d *Delta) settle(m *Image) *Delta {
	gone := func(t *Topic) bool { return m.byID[t.ID] != t }
	d.Deleted = slices.DeleteFunc(d.Deleted, func(t DeletedTopic) bool { return slices.Contains(d.created, t.ID) })

	d.Configs = slices.DeleteFunc(d.Configs, func(t *Topic) bool { return gone(t) || slices.Contains(d.created, t.ID) })
	slices.SortFunc(d.Configs, func(a, b *Topic) int { return cmp.Compare(a.Name, b.Name) })
	d.Configs = slices.Compact(d.Configs)

	d.Partitions = slices.DeleteFunc(d.Partitions, func(r PartitionRef) bool { return gone(r.Topic) })
	slices.SortFunc(d.Partitions, func(a, b PartitionRef) int {
		return cmp.Or(cmp.Compare(a.Topic.Name, b.Topic.Name), cmp.Compare(a.Index, b.Index))
	})
	d.Partitions = slices.Compact(d.Partitions)
	return d
}
