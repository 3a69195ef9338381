package apptest

import (
	"slices"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

// twin is a conn's other half, in the world. It moves bytes on a timer of its
// process, so nothing moves while that is paused.
type twin struct {
	conn      *conn
	owner     *instance
	pump      *sim.Timer
	simulated *netsim.Conn // nil until it has dialled
	answered  bool         // the dial has its outcome
}

func (i *instance) connect(c *conn) {
	c.twin = &twin{conn: c, owner: i}
	c.twin.pump = i.inside.NewTimer(c.twin.move)
	i.twins = append(i.twins, c.twin)
	c.kick()
}

func (t *twin) move() {
	c := t.conn
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if t.simulated == nil {
		t.simulated = t.owner.stage.Network.Dial(t.owner.inside, c.remote, t.move)
	}
	if t.simulated.Established() {
		t.answer(nil)
		t.send()
	}
	if c.closed != nil {
		t.hangUp()
		return
	}
	t.receive()
}

func (t *twin) answer(err error) {
	if !t.answered {
		t.answered = true
		t.conn.dialled <- arrival{at: t.owner.inside.Now(), err: err}
	}
}

func (t *twin) send() {
	c, sent := t.conn, 0
	for ; sent < len(c.outbox); sent++ {
		count := t.simulated.Write(c.outbox[sent])
		c.unsent -= count
		if c.outbox[sent] = c.outbox[sent][count:]; len(c.outbox[sent]) > 0 {
			break
		}
	}
	if c.outbox = slices.Delete(c.outbox, 0, sent); c.unsent < socketBufferBytes {
		c.writing.wakeBy(t.owner.inside.Now())
	}
}

func (t *twin) receive() {
	c, now := t.conn, (t.owner.inside.Now() + grain - 1).Truncate(grain)
	for c.unread < socketBufferBytes && t.simulated.Readable() {
		data, err := t.simulated.Read()
		c.deliver(arrival{now, data, err})
		t.simulated.Release()
		c.reading.wakeBy(now)
		if err != nil {
			t.answer(err)
			c.outbox, c.unsent = nil, 0
			c.writing.wakeBy(now)
			t.hangUp()
			return
		}
	}
}

func (t *twin) hangUp() {
	t.simulated.Close()
	t.pump.Stop()
	t.conn.twin = nil
	t.owner.twins = slices.DeleteFunc(t.owner.twins, func(other *twin) bool { return other == t })
}

// sever is what the death of its process does to a connection.
func (t *twin) sever() {
	t.answer(ErrCrashed)
	t.conn.twin = nil
	t.conn.shut(ErrCrashed)
}
