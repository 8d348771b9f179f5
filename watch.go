package assay

import (
	"context"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/solver"
)

// watch looks for the accidents that can befall the work on one function: a busy machine and a
// solver that fails. It belongs to the goroutine that started it, which does all of that work.
type watch struct {
	pool      *solver.Pool
	began     time.Time
	ownBefore time.Duration
	inSolver  time.Duration
	failed    bool // a query went wrong for another reason than time
}

// startWatch ties the goroutine to its thread until stop, so that the thread's CPU time is its own.
func startWatch(pool *solver.Pool) *watch {
	runtime.LockOSThread()
	return &watch{pool: pool, began: time.Now(), ownBefore: threadTime()}
}

func (w *watch) stop() { runtime.UnlockOSThread() }

func threadTime() time.Duration {
	var t unix.Timespec
	unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // every system that assay runs on has this clock
	return time.Duration(t.Nano())
}

// solver returns the solver under watch, or nil if there is none.
func (w *watch) solver() proofs.Solver {
	if w.pool == nil {
		return nil
	}
	return w
}

// Solve asks the pool, and notes how that went.
func (w *watch) Solve(ctx context.Context, formula *smt.Term) (*smt.Model, error) {
	model, cpu, err := w.pool.SolveTimed(ctx, formula)
	w.inSolver += cpu
	w.failed = w.failed || err != nil && ctx.Err() == nil
	return model, err
}

// starved reports whether the work has spent more than a third of its time waiting for a
// processor. The collector and the start of a solver account for less than that.
func (w *watch) starved() bool {
	const noise = 50 * time.Millisecond
	wall := time.Since(w.began)
	waited := wall - (threadTime() - w.ownBefore) - w.inSolver
	return waited > max(wall/3, noise)
}
