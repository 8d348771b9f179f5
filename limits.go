package assay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

const (
	outOfMemoryReason = "out of memory"
	outOfMemoryHint   = "raise the limit with --max-memory"
)

// outOfMemory says that the heap has passed its limit. To callers it is a case of [smt.ErrTooLarge].
type outOfMemory struct{}

func (outOfMemory) Error() string        { return outOfMemoryReason + "; " + outOfMemoryHint }
func (outOfMemory) Is(target error) bool { return target == smt.ErrTooLarge }

// bug is a panic that was caught.
type bug struct{ what, trace string }

func (b *bug) Error() string {
	return fmt.Sprintf("internal error: %s; please report this bug with the input", b.what)
}

// grace is how long work may take to notice that its context has ended.
const grace = 2 * time.Second

// supervise runs work within a limit of CPU time and one of memory, and turns a panic into a *bug. Work that
// overstays its grace is left behind, so it must hand over its outcome only by returning it.
func supervise[T any](ctx context.Context, timeout time.Duration, memoryMB int, work func(context.Context) (T, error)) (T, error) {
	ctx, stop := withHeapLimit(ctx, memoryMB)
	defer stop()
	type outcome struct {
		value T
		err   error
	}
	started, done := make(chan context.Context, 1), make(chan outcome, 1)
	go func() {
		account, stop := budget.Start(ctx, timeout)
		defer stop()
		started <- account.Context
		var o outcome
		defer func() {
			if r := recover(); r != nil {
				o.err = &bug{fmt.Sprint(r), string(debug.Stack())}
			}
			done <- o
		}()
		o.value, o.err = work(account)
	}()
	var o outcome
	timed := <-started
	select {
	case o = <-done:
	case <-timed.Done():
		select {
		case o = <-done:
		case <-time.After(grace):
			o.err = cmp.Or(ctx.Err(), context.DeadlineExceeded)
		}
	}
	if errors.Is(o.err, context.Canceled) && context.Cause(ctx) == (outOfMemory{}) {
		o.err = outOfMemory{}
	}
	return o.value, o.err
}

// limited does the work on one function within its limits. A panic costs only that verdict.
func (c *Checker) limited(ctx context.Context, pair Pair, work func(context.Context) Result) Result {
	start := time.Now()
	r, err := supervise(ctx, c.options.Timeout, c.options.MaxMemoryMB, func(ctx context.Context) (Result, error) {
		r := work(ctx)
		if r.Verdict == Unknown && context.Cause(ctx) == (outOfMemory{}) {
			return r, outOfMemory{}
		}
		return r, nil
	})
	switch b, panicked := errors.AsType[*bug](err); {
	case panicked:
		r.Result = proofs.InternalError(b.what, b.trace)
	case err == outOfMemory{}:
		r.Reason, r.Hint = outOfMemoryReason, outOfMemoryHint
	case errors.Is(err, context.DeadlineExceeded):
		r.Result = proofs.OutOfTime()
	case err != nil:
		r.Reason = "interrupted"
	}
	r.Pair, r.Time = pair, time.Since(start)
	return r
}

// heapInterval is how often a running check looks at the heap. Most end before the first look.
const heapInterval = 20 * time.Millisecond

// withHeapLimit returns a context that ends with outOfMemory once the live heap and the stacks pass a limit.
func withHeapLimit(ctx context.Context, limitMB int) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	over := func() bool {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
		metrics.Read(sample)
		return (sample[0].Value.Uint64()+sample[1].Value.Uint64())>>20 >= uint64(limitMB)
	}
	timer := time.AfterFunc(heapInterval, func() {
		for ctx.Err() == nil {
			if over() {
				runtime.GC()
				if over() {
					cancel(outOfMemory{})
				}
			}
			time.Sleep(heapInterval)
		}
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// inPlainWords tells the user what to do about a deadline.
func inPlainWords(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("out of time; raise the limit with --timeout")
	}
	return err
}
