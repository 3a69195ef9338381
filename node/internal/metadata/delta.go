package metadata

// Delta says what some records, or a snapshot, changed in an image. The new
// state is in the image. Act on Deleted first: a name may be in use again.
type Delta struct {
	Deleted    []DeletedTopic
	Configs    []*Topic       // topics that existed before and whose settings changed
	Partitions []PartitionRef // created or changed, each once; all are in the image
	Brokers    bool           // a registration changed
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
