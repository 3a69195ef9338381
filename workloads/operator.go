package workloads

import (
	"strconv"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

const adminTimeout = time.Minute

// operator administers the cluster from a machine that no fault strikes. It
// implements nemesis.Operator, whose requests may fail amid faults: only what
// they do to the workload is judged.
type operator struct {
	process *sim.Process
	admin   *client.Admin
	chores  int // still running
	groups  int // that it has made up
	done    sim.Signal
}

func newOperator(host *client.Host) (*operator, error) {
	settings := config.DefaultProducer().Client
	settings.ClientID = "operator"
	admin, err := client.NewAdmin(host, settings, adminTimeout)
	return &operator{process: host.Process, admin: admin}, err
}

func (o *operator) ElectLeaders() {
	o.inBackground(func() { _ = o.admin.ElectLeaders(client.ElectPreferred) })
}

func (o *operator) Reassign(partition event.Partition, replicas []int32) {
	o.inBackground(func() { _ = o.admin.Reassign(partition, replicas...) })
}

func (o *operator) Prefer(partition event.Partition, replicas []int32) {
	o.inBackground(func() {
		_ = o.admin.Reassign(partition, replicas...)
		_ = o.admin.ElectLeaders(client.ElectPreferred, partition)
	})
}

func (o *operator) AddPartition(topic string, count int32) {
	o.inBackground(func() { _ = o.admin.CreatePartitions(topic, count) })
}

func (o *operator) AlterConfig(topic, name, value string) {
	o.inBackground(func() {
		_ = o.admin.AlterTopicSettings(topic, map[string]string{name: value})
		_, _ = o.admin.TopicSettings(topic)
	})
}

func (o *operator) DeleteGroup(reading event.Partition) {
	o.groups++
	group := "abandoned-" + strconv.Itoa(o.groups)
	o.inBackground(func() {
		_ = o.admin.AlterGroupOffsets(group, client.Offset{Partition: reading, LeaderEpoch: -1})
		_, _ = o.admin.ListGroups()
		_, _ = o.admin.DescribeGroup(group)
		_ = o.admin.DeleteGroups(group)
	})
}

func (o *operator) inBackground(chore func()) {
	o.chores++
	o.process.Go(func() {
		chore()
		o.chores--
		o.done.Notify()
	})
}

// finish waits for the requests that are still open, so that none changes the cluster under the final read.
func (o *operator) finish(deadline time.Duration) {
	o.process.Await(&o.done, deadline, func() bool { return o.chores == 0 })
}
