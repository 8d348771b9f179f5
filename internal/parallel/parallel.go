// Package parallel spreads work over cores and keeps its order.
package parallel

import (
	"context"
	"iter"
	"sync"
)

// lookahead is how far the workers may run ahead of a slow item.
const lookahead = 4096

// Map applies f to up to jobs inputs at once, and yields the outputs in the
// order of the inputs. When ctx ends it yields those that were complete by
// then, and stops. No call of f or of inputs outlives the loop over the result.
func Map[In, Out any](ctx context.Context, jobs int, inputs iter.Seq[In], f func(context.Context, In) Out) iter.Seq[Out] {
	type task struct {
		in   In
		done chan Out
	}
	return func(yield func(Out) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		tasks, pending := make(chan task, jobs), make(chan chan Out, lookahead)
		work := func() {
			for t := range tasks {
				if ctx.Err() == nil {
					if out := f(ctx, t.in); ctx.Err() == nil {
						t.done <- out
					}
				}
				close(t.done)
			}
		}
		running.Go(func() {
			defer close(pending)
			defer close(tasks)
			workers := 0
			for in := range inputs {
				if workers < jobs {
					workers++
					running.Go(work)
				}
				t := task{in, make(chan Out, 1)}
				tasks <- t
				select {
				case pending <- t.done:
				case <-ctx.Done():
				}
				if ctx.Err() != nil {
					return
				}
			}
		})
		for done := range pending {
			if out, ok := <-done; ok && !yield(out) {
				return
			}
		}
	}
}
