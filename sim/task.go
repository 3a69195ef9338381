package sim

import (
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"time"
)

// task is straight-line code on a coroutine. Only one runs at a time, and only
// from its timer, so tasks need no locks.
type task struct {
	process *Process
	timer   *Timer
	resume  func() (struct{}, bool)
	stop    func()
	yield   func(struct{}) bool
}

// unwinding is the panic that carries a dead process's task up its stack.
type unwinding struct{}

// Go starts a task: code that may call Sleep and Wait.
func (p *Process) Go(run func()) {
	if p.dead {
		return
	}
	t := &task{process: p}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		defer t.finish()
		run()
	})
	t.timer = p.After(0, func() {
		p.running = t
		t.resume()
		p.running = nil
	})
	p.tasks = append(p.tasks, t)
}

func (t *task) finish() {
	p := t.process
	p.tasks = slices.DeleteFunc(p.tasks, func(other *task) bool { return other == t })
	switch cause := recover().(type) {
	case nil, unwinding:
	case AssertionError:
		panic(cause)
	default:
		// The panic resurfaces on the event loop, whose stack says nothing.
		panic(fmt.Errorf("%v\n\nin a task of %s:\n%s", cause, p.name, debug.Stack()))
	}
}

// unwindTasks runs the deferred calls of a dead process. A task that killed
// its own process unwinds when it next blocks.
func (p *Process) unwindTasks() {
	for _, t := range slices.Clone(p.tasks) {
		if t != p.running {
			t.stop()
		}
	}
}

func (p *Process) currentTask() *task {
	if p.dead {
		panic(unwinding{})
	}
	Assert(p.running != nil, "only a task may block")
	return p.running
}

func (t *task) blockUntil(instant time.Duration) {
	t.timer.ResetAt(instant)
	if !t.yield(struct{}{}) {
		panic(unwinding{})
	}
}

// InTask reports whether the caller is a task of this process, and so may block.
func (p *Process) InTask() bool { return p.running != nil }

// Sleep blocks the calling task for d.
func (p *Process) Sleep(d time.Duration) { p.currentTask().blockUntil(p.Deadline(d)) }

// Signal wakes the tasks that wait for something to change. The zero value is
// ready to use.
type Signal struct{ waiting []*task }

// Notify makes every waiting task run after the current event.
func (s *Signal) Notify() {
	for _, t := range s.waiting {
		t.timer.FireBy(t.process.Now())
	}
	s.waiting = s.waiting[:0]
}

// Wait blocks the calling task until the signal is notified or the deadline
// comes, and reports whether it was notified. Callers check their condition in
// a loop.
func (p *Process) Wait(signal *Signal, deadline time.Duration) bool {
	t := p.currentTask()
	signal.waiting = append(signal.waiting, t)
	t.blockUntil(deadline)
	position := slices.Index(signal.waiting, t)
	if position >= 0 {
		signal.waiting = slices.Delete(signal.waiting, position, position+1)
	}
	return position < 0
}

// Await waits on the signal until the condition holds or the deadline comes, and reports whether it holds.
func (p *Process) Await(signal *Signal, deadline time.Duration, condition func() bool) bool {
	for !condition() {
		if !p.Wait(signal, deadline) {
			return condition()
		}
	}
	return true
}
