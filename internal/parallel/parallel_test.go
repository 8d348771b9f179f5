package parallel_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/assay-tv/assay/internal/parallel"
)

func upTo(n int) func(func(int) bool) {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

func TestOrderIsKeptWhenTheFirstEndsLast(t *testing.T) {
	lastDone := make(chan struct{})
	got := slices.Collect(parallel.Map(t.Context(), 2, upTo(100), func(_ context.Context, i int) int {
		if i == 0 {
			<-lastDone
		} else if i == 99 {
			close(lastDone)
		}
		return i
	}))
	if !slices.Equal(got, slices.Collect(upTo(100))) {
		t.Errorf("got %v", got)
	}
}

func TestCancellingKeepsWhatWasComplete(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got := slices.Collect(parallel.Map(ctx, 2, upTo(1<<30), func(ctx context.Context, i int) int {
		if i == 1 {
			<-ctx.Done()
		} else if i == 3 {
			cancel()
		}
		return i
	}))
	if !slices.Contains(got, 2) || slices.Contains(got, 1) || slices.Max(got) > 2 {
		t.Errorf("got %v", got)
	}
}

func TestNoWorkOutlivesTheLoop(t *testing.T) {
	var running atomic.Int32
	for range parallel.Map(t.Context(), 4, upTo(1<<30), func(ctx context.Context, i int) int {
		running.Add(1)
		defer running.Add(-1)
		if i > 0 {
			<-ctx.Done()
		}
		return i
	}) {
		break
	}
	if n := running.Load(); n != 0 {
		t.Errorf("%d calls are still running", n)
	}
}
