// Package connect is Kafka Connect in distributed mode. Workers share connectors and
// their tasks through a group, and keep configs, offsets and statuses in compacted topics.
//
// A connector is a [Plugin] whose tasks are a [SourceTask] or a [SinkTask]. They are
// straight-line code, and block only in simulated time. Package outside has the
// file and table connectors, and package mirror has MirrorMaker 2.
package connect

import (
	"errors"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
)

// ErrRetriable is Java's RetriableException. An error that wraps it has the
// call repeated, and any other fails the task until it is restarted.
var ErrRetriable = errors.New("retriable")

// ErrConversion is wrapped by the failure of a task whose converter refused a record.
var ErrConversion = errors.New("cannot convert")

// Plugin is a class of connector. It has either NewSource or NewSink.
type Plugin struct {
	// Class is the connector.class. Its last part names it too, with or without "Connector".
	Class string
	// Check reads the settings of its own, if it has any. A connector whose settings leave a mistake is refused.
	Check func(*Reader)
	// NewConnector is optional. Without it there are tasks.max tasks, each with the connector's settings.
	NewConnector func(*Context) (Connector, error)
	NewSource    func(*SourceContext) (SourceTask, error)
	NewSink      func(*Context) (SinkTask, error)
	// ExactlyOnce says that a source resumes exactly at its offsets, as exactly.once.support=required demands.
	ExactlyOnce bool
}

// Connector splits work into tasks. One instance runs in a group of workers.
type Connector interface {
	// Tasks returns what each task gets on top of the connector's settings. After an error it is asked again.
	Tasks(tasksMax int) ([]Settings, error)
	Stop()
}

// SourceTask brings records into Kafka.
type SourceTask interface {
	// Poll returns the next records, in the order of their offsets. Without any it should wait for a while.
	Poll() ([]SourceRecord, error)
	Stop()
}

// Acknowledger is a SourceTask that wants to know what has become of its records. Neither method may block.
type Acknowledger interface {
	// Written follows a record's acknowledgement or, with exactly-once, its transaction's commit.
	Written(SourceRecord, client.Receipt)
	// Committed follows each flush of offsets, even an empty one.
	Committed()
}

// SinkTask takes records out of Kafka.
type SinkTask interface {
	// Put may keep the records in memory. After ErrRetriable it gets the same ones again.
	Put([]SinkRecord) error
	// Flush makes all that was put durable, upon which the offsets are committed. If it
	// fails it must drop what it holds: the records since the last commit come again.
	Flush() error
	Stop()
}

// SourceRecord is a message for Kafka, and its place in the outside system.
type SourceRecord struct {
	// Source names a stream, such as a file, and Offset where to resume it after this
	// record. Their values must be null, booleans, numbers, strings or bytes.
	Source, Offset Fields

	Topic      string
	Partition  *int32 // nil leaves the choice to the partitioner
	Timestamp  int64  // Unix milliseconds; zero means the worker's clock
	Key, Value Value
	Headers    []client.Header

	// EndsTransaction commits after this record, under transaction.boundary=connector.
	EndsTransaction bool
}

// SinkRecord is a message from Kafka, after the converters.
type SinkRecord struct {
	Partition  client.Partition
	Offset     int64
	Timestamp  int64
	Key, Value Value
	Headers    []client.Header
}

// TaskID names a task, or with an Index of -1 its connector.
type TaskID struct {
	Connector string `json:"connector"`
	Index     int    `json:"task"`
}

const noTask = -1

func (id TaskID) String() string {
	if id.Index == noTask {
		return id.Connector
	}
	return id.Connector + "-" + strconv.Itoa(id.Index)
}

// Context is what a connector or a task has of its worker.
type Context struct {
	ID       TaskID
	Settings Settings
	// Host has the worker's process and network, and the brokers of its cluster.
	Host *client.Host

	stopping    bool
	changed     sim.Signal
	reconfigure bool
}

// Sleep is cut short if the connector or task is to stop, and then reports false.
func (c *Context) Sleep(d time.Duration) bool {
	return !c.await(c.Host.Process.Deadline(d), func() bool { return c.stopping })
}

// Reconfigure has a connector asked for its Tasks again.
func (c *Context) Reconfigure() {
	c.reconfigure = true
	c.changed.Notify()
}

func (c *Context) await(deadline time.Duration, condition func() bool) bool {
	return c.Host.Process.Await(&c.changed, deadline, condition)
}

// SourceContext is the Context of a source task.
type SourceContext struct {
	*Context
	// Offsets returns the latest stored offset of each source, or nil where there is none.
	// It blocks while it reads the offsets topic to its end. Bytes come back as Base64 strings, as in Kafka.
	Offsets func(sources ...Fields) ([]Fields, error)
}
