package budget

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// Meter measures the work on one function, and the CPU time that it takes.
type Meter struct {
	total, spent Work // only the working goroutine touches these

	mu     sync.Mutex
	clocks []Clock       // of the working thread, and of a solver while it answers
	past   time.Duration // of the queries that are over
	stuck  bool
}

// A Clock returns the CPU time that a thread or a process has used since the clock was made.
type Clock func() time.Duration

// A solver that is stuck may use no CPU time, so there is a limit on wall time too. It is far enough off that load does not reach it.
const (
	wallFactor = 20
	leastWall  = 5 * time.Second
)

// Start gives the calling goroutine an account with a limit of CPU time. The goroutine must do all the
// work itself, and is tied to its thread until stop, so that the thread's CPU time is its own.
func Start(parent context.Context, limit time.Duration) (a *Account, stop func()) {
	runtime.LockOSThread()
	m := &Meter{total: Work(limit), clocks: []Clock{threadClock()}}
	ctx, cancel := context.WithCancelCause(parent)
	wallEnd := time.Now().Add(max(wallFactor*min(limit, 1000*time.Hour), leastWall))
	// CPU time cannot pass faster than wall time, so it is enough to look when the rest of it could be over.
	var timer *time.Timer
	look := func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		left := limit - m.cpuTime()
		m.stuck = ctx.Err() == nil && left > 0 && time.Now().After(wallEnd)
		if left <= 0 || m.stuck {
			cancel(context.DeadlineExceeded)
		} else if ctx.Err() == nil {
			timer.Reset(max(left, time.Millisecond))
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	timer = time.AfterFunc(limit, look)
	return &Account{ctx, m, m.total, true}, func() {
		cancel(nil)
		timer.Stop()
		runtime.UnlockOSThread()
	}
}

func (m *Meter) cpuTime() time.Duration {
	used := m.past
	for _, clock := range m.clocks {
		used += clock()
	}
	return used
}

// Watch counts a solver's CPU time until done is called, which must be before its process is waited for.
func (m *Meter) Watch(clock Clock) (done func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clocks = append(m.clocks, clock)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.past, m.clocks = m.past+clock(), m.clocks[:len(m.clocks)-1]
	}
}

// Stuck reports whether the limit on wall time ended the work. Another run may well get further.
func (m *Meter) Stuck() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stuck
}
