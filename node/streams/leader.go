package streams

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/streams/internal/assign"
)

// lead is the leader's part in a rebalance: it sees to the internal topics, and hands out the tasks.
func (i *Instance) lead(members []client.PartyMember) []client.PartyMember {
	partitions, err := i.prepareTopics()
	holdings := make([][]assign.Holding, len(members))
	for n, member := range members {
		subscription, unread := assign.DecodeSubscription(member.Data)
		if holdings[n] = subscription.Holdings; unread != nil {
			err = fatal{fmt.Errorf("member %s of the group is no instance of this application: %w", member.ID, unread)}
		}
	}
	var tasks []assign.Task
	for number, p := range i.parts {
		for index := range p.tasks(i.settings.ApplicationID, partitions) {
			tasks = append(tasks, assign.Task{ID: assign.TaskID{Part: number, Partition: index}, Stateful: len(p.stores) > 0})
		}
	}
	answers := make([]client.PartyMember, len(members))
	for n, share := range assign.Spread(tasks, holdings, i.settings.Standbys) {
		assignment := assign.Assignment{Share: share, Partitions: partitions}
		if err != nil {
			assignment = assign.Assignment{Failure: err.Error(), Fatal: isFatal(err)}
		}
		var inputs []client.Partition
		for _, id := range assignment.Active {
			for _, in := range i.inputsOf(id, partitions) {
				inputs = append(inputs, in.partition)
			}
		}
		answers[n] = client.PartyMember{ID: members[n].ID, Data: assignment.Encode(inputs)}
	}
	return answers
}

// tasks is how many the part has.
func (p part) tasks(applicationID string, partitions map[string]int32) (count int32) {
	for _, s := range p.sources {
		count = max(count, partitions[s.topic(applicationID)])
	}
	return count
}

// prepareTopics returns the number of partitions of each source.
func (i *Instance) prepareTopics() (map[string]int32, error) {
	topics, err := i.admin.DescribeTopics()
	if err != nil {
		return nil, err
	}
	existing, id := map[string]int32{}, i.settings.ApplicationID
	for _, topic := range topics {
		existing[topic.Name] = int32(len(topic.Partitions))
	}
	if err := i.checkInputs(existing); err != nil {
		return nil, err
	}
	partitions, err := i.topology.countPartitions(id, existing)
	if err != nil {
		return nil, fatal{err}
	}
	var missing []client.NewTopic
	for _, topic := range i.internalTopics(partitions) {
		switch count := existing[topic.Name]; count {
		case 0:
			missing = append(missing, topic)
		case topic.Partitions:
		default:
			return nil, fatal{fmt.Errorf("the internal topic %s has %d partitions, but the inputs call for %d: delete it, or choose another application.id",
				topic.Name, count, topic.Partitions)}
		}
	}
	if len(missing) > 0 {
		err = i.admin.CreateTopics(missing...)
	}
	return partitions, err
}

// checkInputs gives a missing topic some time, since the broker that was asked may be behind.
func (i *Instance) checkInputs(existing map[string]int32) error {
	for _, topic := range i.topology.Inputs() {
		if existing[topic] > 0 {
			continue
		}
		err, now := fmt.Errorf("the input topic %s does not exist", topic), i.process.Now()
		if i.missingSince = cmp.Or(i.missingSince, now); now-i.missingSince >= i.settings.Consumer.APITimeout {
			return fatal{err}
		}
		return err
	}
	i.missingSince = 0
	return nil
}

// countPartitions gives a repartition topic as many as the topics that it is joined with, or else as those that feed it.
func (t *Topology) countPartitions(applicationID string, existing map[string]int32) (map[string]int32, error) {
	partitions, firsts := map[string]int32{}, map[int]*source{} // the first of each class of joined sources
	for _, s := range t.sources {
		if s.isInternal() {
			continue
		}
		first := cmp.Or(firsts[s.joins], s)
		if existing[s.name] != existing[first.name] {
			return nil, fmt.Errorf("%s has %d partitions and %s has %d, but a join needs equal numbers: repartition one of them",
				first.name, existing[first.name], s.name, existing[s.name])
		}
		firsts[s.joins], partitions[s.name] = first, existing[s.name]
	}
	for _, s := range t.sources {
		if first := firsts[s.joins]; first != nil {
			partitions[s.topic(applicationID)] = partitions[first.topic(applicationID)]
			continue
		}
		firsts[s.joins], partitions[s.topic(applicationID)] = s, part{sources: s.upstream}.tasks(applicationID, partitions)
	}
	return partitions, nil
}

func (i *Instance) internalTopics(partitions map[string]int32) (topics []client.NewTopic) {
	id := i.settings.ApplicationID
	add := func(name string, count int32, essential map[string]string) {
		settings := map[string]string{}
		maps.Copy(settings, i.settings.Topic)
		maps.Copy(settings, essential)
		settings["message.timestamp.type"] = "CreateTime"
		topics = append(topics, client.NewTopic{Name: name, Partitions: count, ReplicationFactor: i.settings.ReplicationFactor, Settings: settings})
	}
	for _, p := range i.parts {
		for _, s := range p.sources {
			if s.isInternal() {
				add(s.topic(id), partitions[s.topic(id)], map[string]string{"cleanup.policy": "delete", "retention.ms": "-1"})
			}
		}
		for _, spec := range p.stores {
			add(spec.changelog(id), p.tasks(id, partitions), map[string]string{"cleanup.policy": "compact"})
		}
	}
	return topics
}
