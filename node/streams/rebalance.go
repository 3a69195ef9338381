package streams

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/streams/internal/assign"
	"github.com/kafsim/kafsim/node/streams/internal/store"
)

// rebalance is eager: every task commits and stops, and those that stay start
// again from the group's offsets. Their stores stay open, so that costs little.
func (i *Instance) rebalance() error {
	if i.seated {
		if err := i.commit(); err != nil {
			return err
		}
		i.suspend()
	}
	if err := i.writer.open(); err != nil {
		return err
	}
	i.joins++
	subscription := assign.Subscription{Attempt: i.joins}
	for _, t := range i.tasks {
		subscription.Holdings = append(subscription.Holdings, t.holding())
	}
	data, err := i.party.Join(subscription.Encode(i.topology.Subscription(i.settings.ApplicationID)), i.lead)
	if err != nil {
		if isFatal(err) {
			return err
		}
		i.process.Sleep(pollTime) // the producer has done nothing yet, so it can stay
		return nil
	}
	assignment, err := assign.DecodeAssignment(data)
	switch {
	case err != nil:
		return fmt.Errorf("the assignment cannot be read: %w", err)
	case assignment.Fatal:
		return fatal{errors.New(assignment.Failure)}
	case assignment.Failure != "":
		return errors.New(assignment.Failure)
	}
	return i.adopt(assignment)
}

// suspend stops all tasks, and forgets what they have not committed.
func (i *Instance) suspend() {
	for _, t := range i.tasks {
		for _, r := range t.replicas {
			r.Rollback()
			r.written, r.sweepAt = 0, 0
		}
		if t.role != dormant {
			t.usedAt = i.process.Now()
		}
		t.inputs = nil
		t.role = min(t.role, assigned)
	}
	i.seated, i.inputs, i.restoring = false, nil, nil
	_, _ = i.consumer.Assign(), i.restorer.Assign() // only a closed consumer refuses
}

func (t *task) holding() assign.Holding {
	holding := assign.Holding{Task: t.id, Active: t.role == assigned}
	for _, r := range t.replicas {
		holding.Position += r.Position()
	}
	return holding
}

func (i *Instance) adopt(a assign.Assignment) error {
	for _, id := range slices.Concat(a.Active, a.Standby) {
		if err := i.openTask(id); err != nil {
			return err
		}
	}
	i.partitions, i.inputs = a.Partitions, map[client.Partition]*input{}
	for _, t := range i.tasks {
		switch {
		case slices.Contains(a.Active, t.id):
			t.role, t.inputs = assigned, i.inputsOf(t.id, a.Partitions)
		case slices.Contains(a.Standby, t.id):
			t.role = standby
		default:
			t.role = dormant
		}
	}
	i.seated, i.seatedAt, i.commitAt = true, i.process.Now(), i.process.Deadline(i.settings.CommitInterval)
	return i.followChangelogs()
}

func (i *Instance) inputsOf(id assign.TaskID, partitions map[string]int32) (inputs []*input) {
	for _, s := range i.parts[id.Part].sources {
		if topic := s.topic(i.settings.ApplicationID); id.Partition < partitions[topic] {
			inputs = append(inputs, &input{partition: client.Partition{Topic: topic, Index: id.Partition}, source: s})
		}
	}
	return inputs
}

// openStoredTasks finds the state that earlier processes left, so that the group can put it to use.
func (i *Instance) openStoredTasks() error {
	if i.files == nil {
		return nil
	}
	for _, directory := range i.files.Directories() {
		name, isOwn := strings.CutPrefix(directory, i.directory+"/")
		if id, isTask := assign.ParseTaskID(name); isOwn && isTask && id.Part < len(i.parts) {
			if err := i.openTask(id); err != nil {
				return err
			}
		}
	}
	return nil
}

func (i *Instance) openTask(id assign.TaskID) error {
	at, open := slices.BinarySearchFunc(i.tasks, id, func(t *task, id assign.TaskID) int { return assign.Compare(t.id, id) })
	if open {
		return nil
	}
	if id.Part < 0 || id.Part >= len(i.parts) {
		return fatal{fmt.Errorf("the group's leader runs another topology: this one has no task %s", id)}
	}
	t := &task{id: id, instance: i, usedAt: i.process.Now(), byStore: map[*storeSpec]*replica{}}
	t.state = state{i.settings.ApplicationID, func(spec *storeSpec) store.View { return t.byStore[spec].View }}
	for _, spec := range i.parts[id.Part].stores {
		opened, err := store.Open(i.files, path.Join(i.directory, id.String(), spec.name))
		if err != nil {
			return fatal{fmt.Errorf("store %s of task %s cannot be opened: %w", spec.name, id, err)}
		}
		r := &replica{Store: opened, changelog: client.Partition{Topic: spec.changelog(t.applicationID), Index: id.Partition}}
		t.replicas, t.byStore[spec] = append(t.replicas, r), r
	}
	i.tasks = slices.Insert(i.tasks, at, t)
	return nil
}
