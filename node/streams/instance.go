package streams

import (
	"cmp"
	"encoding/hex"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/streams/internal/assign"
	"github.com/kafsim/kafsim/sim"
)

const (
	pollTime = 100 * time.Millisecond // poll.ms, and the pause after a failure
	// askTime bounds a question whose answer tasks wait for, so that a rebalance does not wait too.
	askTime = 2 * time.Second
)

// Instance is one process of an application, with one stream thread.
type Instance struct {
	// Observer may be set before Run.
	Observer Observer

	host      *client.Host
	process   *sim.Process
	files     *disk.FS // nil without a disk
	directory string
	topology  *Topology
	parts     []part
	settings  Settings

	party    *client.Party
	admin    *client.Admin
	consumer *client.Consumer // of the running tasks' inputs
	restorer *client.Consumer // of the changelogs of all others
	writer   *writer

	tasks      []*task // all that it has state of, in order
	inputs     map[client.Partition]*input
	restoring  map[client.Partition]*replica
	partitions map[string]int32 // of the sources, as of the latest assignment

	seated       bool // it has an assignment, and nothing has failed since
	seatedAt     time.Duration
	joins        int
	commitAt     time.Duration
	tidyAt       time.Duration
	missingSince time.Duration // when it, as the leader, first missed an input; zero while none is missing
	ran, stopped bool
}

// NewInstance prepares an instance. Its stores live on the files, or in memory only if that is nil. It does not block.
func NewInstance(host *client.Host, files *disk.FS, topology *Topology, settings Settings) (_ *Instance, err error) {
	if host == nil || host.Process == nil || topology == nil {
		return nil, errors.New("an instance needs a host with a process, and a topology")
	}
	if err := cmp.Or(topology.Err(), settings.Validate()); err != nil {
		return nil, err
	}
	i := &Instance{
		host: host, process: host.Process, files: files, directory: path.Join(settings.StateDirectory, settings.ApplicationID),
		topology: topology, parts: topology.parts(), settings: settings,
	}
	processID, err := i.identify()
	if err == nil {
		err = i.openStoredTasks()
	}
	if err == nil {
		err = i.connect(processID)
	}
	if err != nil {
		return nil, err
	}
	return i, nil
}

// identify returns an id that outlives the process, so that its successor aborts its open transaction at once.
func (i *Instance) identify() (string, error) {
	fresh, file := i.process.Rand("streams "+i.directory).UUID(), path.Join(i.directory, "process-id")
	if i.files == nil {
		return hex.EncodeToString(fresh[:]), nil
	}
	if stored, err := i.files.ReadFile(file); err == nil && len(stored) == len(fresh) {
		return hex.EncodeToString(stored), nil
	}
	return hex.EncodeToString(fresh[:]), i.files.ReplaceFile(file, slices.Clone(fresh[:]))
}

// connect makes the clients, none of which does anything before its first use.
func (i *Instance) connect(processID string) (err error) {
	s, consumer, producer := &i.settings, i.settings.Consumer, i.settings.Producer
	consumer.GroupID, consumer.GroupInstanceID, consumer.AutoCreateTopics = "", "", false
	if producer.TransactionalID = ""; s.Guarantee == ExactlyOnce {
		consumer.Isolation, producer.TransactionalID = config.ReadCommitted, s.ApplicationID+"-"+processID+"-1"
	}
	i.writer = &writer{host: i.host, settings: producer}
	if i.consumer, err = client.NewConsumer(i.host, consumer); err != nil {
		return err
	}
	consumer.OffsetReset, consumer.APITimeout = config.ResetNone, askTime
	if i.restorer, err = client.NewConsumer(i.host, consumer); err != nil {
		return err
	}
	if i.admin, err = client.NewAdmin(i.host, consumer.Client, min(consumer.RequestTimeout, consumer.PollIntervalMax)/2); err != nil {
		return err
	}
	i.party, err = client.NewParty(i.host, consumer.Client, client.PartyOptions{
		Group: s.ApplicationID, ProtocolType: assign.ProtocolType, Protocol: assign.Protocol,
		SessionTimeout: consumer.SessionTimeout, HeartbeatInterval: consumer.HeartbeatInterval, RebalanceTimeout: consumer.PollIntervalMax,
	})
	return err
}

// Run processes until Stop, or until an error that trying again would not cure, such as an
// UndecodableError. It outlasts all faults of the cluster. Call it once, in a task of the host's process.
func (i *Instance) Run() (err error) {
	if i.ran || !i.process.InTask() {
		return errors.New("an instance runs once, in a task of its host's process")
	}
	i.ran = true
	i.Observer.complete()
	for !i.stopped && err == nil {
		if err = i.step(); err != nil && !isFatal(err) {
			i.Observer.Interrupted(err)
			i.abandon()
			i.process.Sleep(pollTime)
			err = nil
		}
	}
	if err == nil && i.seated {
		err = i.commit()
	}
	i.close()
	return err
}

// Stop makes Run commit, leave the group and return. It does not block.
func (i *Instance) Stop() { i.stopped = true }

// Pending says what the instance has yet to do. It is empty if the instance is in the group, has
// restored all its active tasks, and has processed and committed all that it knows its inputs to hold.
func (i *Instance) Pending() string {
	if !i.seated || i.party.Stale() {
		return "join the group"
	}
	for _, t := range i.tasks {
		if t.role == assigned || t.role == restoring {
			return "restore task " + t.id.String()
		}
		if at := slices.IndexFunc(t.inputs, i.isBehind); at >= 0 {
			return "read " + t.inputs[at].partition.String() + " to its end"
		}
	}
	if len(i.progress()) > 0 {
		return "commit"
	}
	return ""
}

func (i *Instance) step() error {
	if !i.seated || i.party.Stale() {
		return i.rebalance()
	}
	if err := i.resume(); err != nil {
		return err
	}
	if err := i.restore(); err != nil {
		return err
	}
	if err := i.fetch(); err != nil {
		return err
	}
	for _, t := range i.tasks {
		if err := t.work(); err != nil {
			return err
		}
	}
	if i.process.Now() < i.commitAt {
		return i.writer.failure
	}
	if err := i.commit(); err != nil {
		return err
	}
	return i.tidy()
}

// fetch waits for input, unless a task is being restored, and queues it.
func (i *Instance) fetch() error {
	timeout := pollTime
	if wait := i.commitAt - i.process.Now(); wait > 0 {
		timeout = min(timeout, wait)
	}
	if i.has(restoring) {
		timeout = 0
	}
	if len(i.inputs) == 0 {
		i.process.Sleep(timeout)
		return nil
	}
	records, err := i.consumer.Poll(timeout)
	for _, record := range records {
		in := i.inputs[record.Partition]
		in.queue = append(in.queue, record)
	}
	return err
}

func (i *Instance) has(r role) bool {
	return slices.ContainsFunc(i.tasks, func(t *task) bool { return t.role == r })
}

// abandon drops all uncommitted work. Whether a commit that failed took effect after all,
// the tasks learn as any new owner would: from the group's offsets and the changelogs.
func (i *Instance) abandon() {
	i.writer.discard()
	i.suspend()
}

func (i *Instance) close() {
	i.writer.close(i.settings.Producer.RequestTimeout)
	i.suspend()
	i.party.Close()
	i.consumer.Close()
	i.restorer.Close()
	i.admin.Close()
}

// fatal marks an error that would only recur.
type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

func isFatal(err error) bool {
	_, marked := errors.AsType[fatal](err)
	return marked || slices.ContainsFunc([]error{
		client.ErrCorrupt, client.ErrNoPosition, client.ErrTruncated,
		kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidTimestamp, kerr.InvalidRecord, kerr.InvalidTopicException,
		kerr.InvalidReplicationFactor, kerr.InvalidConfig, kerr.PolicyViolation, kerr.InvalidTransactionTimeout,
		kerr.InvalidSessionTimeout, kerr.InconsistentGroupProtocol, kerr.GroupMaxSizeReached, kerr.OffsetMetadataTooLarge,
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	}, func(lasting error) bool { return errors.Is(err, lasting) })
}
