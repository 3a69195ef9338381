package clients

import (
	"sync/atomic"
	"time"
)

// crew is the producers of a program. Each does its jobs in turn, in a goroutine of the rig.
type crew[Worker any] struct {
	rig     *Rig
	workers []Worker
	idle    []chan struct{} // each is closed when that worker's latest job is done
}

func (c *crew[Worker]) add(worker Worker) {
	idle := make(chan struct{})
	close(idle)
	c.workers, c.idle = append(c.workers, worker), append(c.idle, idle)
}

// start gives each worker a job, and does not block.
func (c *crew[Worker]) start(job func(number int, worker Worker)) {
	for number, worker := range c.workers {
		previous, done := c.idle[number], make(chan struct{})
		c.idle[number] = done
		c.rig.tasks.Go(func() {
			defer close(done)
			if <-previous; c.rig.ctx.Err() == nil {
				job(number, worker)
			}
		})
	}
}

// achieve reports whether each worker has done a job with success by the deadline.
func (c *crew[Worker]) achieve(deadline time.Duration, job func(number int, worker Worker) bool) bool {
	var successes atomic.Int64
	c.start(func(number int, worker Worker) {
		if job(number, worker) {
			successes.Add(1)
		}
	})
	return c.rig.await(deadline, func() bool { return int(successes.Load()) == len(c.workers) })
}
