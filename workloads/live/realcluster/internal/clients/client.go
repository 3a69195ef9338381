package clients

import (
	"context"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/checker/history"
)

// client is one franz-go client, and one process of the history.
type client struct {
	*kgo.Client
	rig    *Rig
	id     history.Process
	cancel context.CancelFunc
	// abandoned says that the history has its end, so late answers are dropped. The journal's lock guards it.
	abandoned bool
}

func (r *Rig) connect(options []kgo.Opt) *client {
	c := &client{rig: r}
	c.open(options)
	return c
}

// open gives the client a life beyond the rig's, so that it can still leave its group. The connection
// is known to work, so a broker that hangs up at once is down, and does not merely want TLS.
func (c *client) open(options []kgo.Opt) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(c.rig.ctx))
	opened, err := kgo.NewClient(slices.Concat([]kgo.Opt{kgo.WithContext(ctx), kgo.ClientID("kafsim"), kgo.AlwaysRetryEOF()}, options, c.rig.Connection)...)
	if err != nil {
		panic(err) // the setup has been validated
	}
	c.rig.Record(func(*history.Recorder) { c.Client, c.cancel, c.rig.open = opened, cancel, append(c.rig.open, c) })
}

func (c *client) enrol(name string) {
	c.rig.Record(func(r *history.Recorder) { c.id = r.Process(name) })
}

// record is Journal.Record, unless the client has been abandoned.
func (c *client) record(record func(*history.Recorder)) {
	c.rig.Record(func(r *history.Recorder) {
		if !c.abandoned {
			record(r)
		}
	})
}

// abandon ends a client during the run. What it had open is of unknown fate.
func (c *client) abandon() {
	c.record(func(r *history.Recorder) {
		r.Crash(c.id)
		c.abandoned, c.rig.open = true, slices.DeleteFunc(c.rig.open, func(other *client) bool { return other == c })
	})
	c.hangUp()
}

func (c *client) hangUp() {
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeMax)
	defer cancel()
	c.AllowRebalance()
	_ = c.LeaveGroupContext(ctx) // or else its session runs out
	c.cancel()
	c.Close()
}

// instanceName tells apart the clients that an application starts in turn, as in "producer-2#3".
func instanceName(application string, started int) string {
	if started == 1 {
		return application
	}
	return application + "#" + strconv.Itoa(started)
}

func producerName(number int) string { return "producer-" + strconv.Itoa(number+1) }

func consumerName(number int) string { return "consumer-" + strconv.Itoa(number+1) }
