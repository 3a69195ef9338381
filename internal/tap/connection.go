package tap

import (
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node"
)

// Connection follows the requests of one client connection and their answers.
type Connection struct {
	// Owner may name the program at the client's end, before its first request.
	Owner string

	tap       *Tap
	broker    *node.Node
	pending   []exchange // oldest first, as the broker answers them
	processes map[role]history.Process
	positions map[*partition]*position
	spare     atomic.Pointer[wire.Request] // has been answered, so the next can use its memory
}

// exchange is a request that awaits its answer.
type exchange struct {
	request *wire.Request
	// ended is given the response, or nil if the client will see none. It may be nil itself.
	ended func(kmsg.Response)
}

// role tells the processes of one connection apart.
type role uint8

const (
	plainProducer role = iota
	uncommittedReader
	committedReader
	committer
)

// Watch returns the tap's view of a new connection to a broker.
func (t *Tap) Watch(broker *node.Node) *Connection {
	return &Connection{tap: t, broker: broker, processes: map[role]history.Process{}, positions: map[*partition]*position{}}
}

// Screen reads a request on the connection's own goroutine, and refuses a compression bomb.
// What it cannot read is left for the broker to refuse.
func (c *Connection) Screen(frame []byte) (sent func(), err error) {
	request := c.spare.Swap(nil)
	if request == nil {
		request = new(wire.Request)
	}
	if !request.Read(frame) {
		return nil, nil
	}
	produce, isProduce := request.Body.(*kmsg.ProduceRequest)
	if !isProduce {
		return func() { c.pending = append(c.pending, exchange{request, c.begin(request)}) }, nil
	}
	arrivals, err := c.tap.unpack(produce)
	return func() {
		if ended := c.produce(request.ClientID, produce, arrivals); produce.Acks != 0 {
			c.pending = append(c.pending, exchange{request, ended})
		}
	}, err
}

func (c *Connection) begin(request *wire.Request) (ended func(kmsg.Response)) {
	switch body := request.Body.(type) {
	case *kmsg.FetchRequest:
		return c.fetch(request.ClientID, body)
	case *kmsg.InitProducerIDRequest:
		return c.initProducer(request.ClientID, body)
	case *kmsg.EndTxnRequest:
		return c.endTransaction(body)
	case *kmsg.OffsetCommitRequest:
		return c.commitOffsets(request.ClientID, body)
	case *kmsg.TxnOffsetCommitRequest:
		return c.commitInTransaction(request.ClientID, body)
	case *kmsg.OffsetFetchRequest:
		return c.fetchOffsets(request.ClientID, body)
	case *kmsg.DeleteGroupsRequest:
		c.tap.expire(body.Groups...)
	case *kmsg.OffsetDeleteRequest:
		c.tap.expire(body.Group)
	}
	return nil
}

// Answered takes a response on its way to the client.
func (c *Connection) Answered(frame []byte) {
	if len(c.pending) == 0 || !c.pending[0].request.IsAnsweredBy(frame) {
		return
	}
	oldest := c.pending[0]
	c.pending = slices.Delete(c.pending, 0, 1)
	if oldest.ended != nil {
		oldest.ended(oldest.request.ReadResponse(frame))
	}
	c.spare.Store(oldest.request)
}

// Closed says that the client will see no more answers.
func (c *Connection) Closed() {
	for _, unanswered := range c.pending {
		if unanswered.ended != nil {
			unanswered.ended(nil)
		}
	}
	c.pending = nil
}

func (c *Connection) process(as role, clientID string) history.Process {
	process, known := c.processes[as]
	if !known {
		process = c.newProcess(clientID)
		c.processes[as] = process
		if as == committedReader {
			c.tap.recorder.SetIsolation(process, history.ReadCommitted)
		}
	}
	return process
}

func (c *Connection) newProcess(clientID string) history.Process {
	t := c.tap
	t.afford(&t.notesLeft, 1+len(clientID)/noteBytes)
	process := t.recorder.Process(clientID)
	if c.Owner != "" {
		t.owners[process] = c.Owner
	}
	return process
}

// OwnerOf returns the Owner of the connection on which a process of the history first spoke.
func (t *Tap) OwnerOf(process history.Process) string { return t.owners[process] }
