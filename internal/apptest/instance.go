package apptest

import (
	"context"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
)

// instance is a Process as the world sees it.
type instance struct {
	*Process
	stage  *stage
	inside *sim.Process
	random *sim.Rand
	twins  []*twin
	life   int // its place in the stage's lives

	cancel   context.CancelFunc
	stopping bool // it has been asked to shut down
	onReturn func(error)
	onExit   func()
}

func (s *stage) newInstance(name string, inside *sim.Process, isTask bool) *instance {
	machine := inside.Machine().Name()
	i := &instance{
		Process: &Process{trial: s.trial, name: name, machine: machine, isTask: isTask, gone: make(chan struct{})},
		stage:   s, inside: inside, random: inside.Rand("outside"), life: len(s.lives), cancel: func() {}, onExit: func() {},
	}
	i.instance, s.instances[inside] = i, i
	s.lives = append(s.lives, Life{Name: name, Machine: machine, From: inside.Now(), To: sim.Never})
	return i
}

func (i *instance) outsideDelay() time.Duration {
	return i.random.Between(shortestWay, longestWay)
}

func (i *instance) host() *client.Host {
	return &client.Host{Process: i.inside, Network: i.stage.Network, Bootstrap: i.stage.Cluster.Bootstrap()}
}

func (i *instance) launch(code Code) {
	p, t := i.Process, i.trial
	ctx, cancel := context.WithCancel(context.Background())
	i.cancel = cancel
	if code.Task != nil {
		i.inside.Go(func() {
			t.label(p.name)
			if ok, err := p.run(func() error { return code.Task(ctx, p, i.host()) }); ok {
				i.onReturn(err)
			}
		})
		return
	}
	// The goroutine may never end, so it must not keep the world alive.
	start := i.inside.Now()
	t.goroutines.Go(func() {
		t.label(p.name)
		time.Sleep(t.loop.until(start))
		if ok, err := p.run(func() error { return code.Goroutine(ctx, p) }); ok {
			t.loop.post(func() { p.conclude(err) })
		}
	})
}

// conclude waits for the process's turn, since a paused one cannot exit.
func (p *Process) conclude(err error) {
	if i := p.instance; i != nil {
		i.inside.After(0, func() { i.onReturn(err) })
	}
}

// run reports whether the code returned while the process lived. The dead may panic as they like.
func (p *Process) run(code func() error) (ok bool, err error) {
	defer func() {
		if cause := recover(); cause != nil && !p.isGone() {
			p.trial.panicked(p.name, cause)
		}
	}()
	err = code()
	return !p.isGone(), err
}

// end kills the process, unless it is dead. The fate completes a sentence about it.
func (i *instance) end(fate string) {
	if i.instance == nil {
		return
	}
	s, now := i.stage, i.inside.Now()
	i.instance = nil
	close(i.gone)
	for _, t := range i.twins {
		t.sever()
	}
	i.cancel()
	i.inside.Kill()
	delete(s.instances, i.inside)
	s.lives[i.life].To, s.lives[i.life].Fate = now, fate
	s.trial.notes.tell(now, i.name, fate)
	i.onExit()
}
