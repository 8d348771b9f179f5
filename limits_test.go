package assay

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/transforms"
)

func TestAPanicCostsOneVerdict(t *testing.T) {
	c, _ := NewChecker(Options{})
	r := c.limited(t.Context(), Pair{}, func(context.Context) Result { panic("a bug") })
	if r.Verdict != Unknown || r.Reason != "internal error: a bug" || !strings.Contains(r.Hint, "report") {
		t.Errorf("got %v: %s (%s)", r.Verdict, r.Reason, r.Hint)
	}
}

func TestTheHeapIsLimited(t *testing.T) {
	c, _ := NewChecker(Options{MaxMemoryMB: 16, Timeout: time.Minute})
	r := c.limited(t.Context(), Pair{}, func(ctx context.Context) Result {
		held := make([]byte, 32<<20)
		<-ctx.Done()
		runtime.KeepAlive(held)
		return unknown("interrupted")
	})
	if r.Reason != "out of memory" || !strings.Contains(r.Hint, "--max-memory") {
		t.Errorf("got %s (%s)", r.Reason, r.Hint)
	}
}

func TestWorkThatDoesNotStopIsLeftBehind(t *testing.T) {
	t.Parallel()
	c, _ := NewChecker(Options{Timeout: time.Millisecond})
	release := make(chan struct{})
	defer close(release)
	r := c.limited(t.Context(), Pair{}, func(context.Context) (r Result) {
		<-release
		r.Verdict = Proved
		return r
	})
	if r.Verdict != Unknown || r.Reason != "out of time" {
		t.Errorf("got %v: %s", r.Verdict, r.Reason)
	}
}

func TestPassesAreLimited(t *testing.T) {
	m, err := Parse("f.ll", []byte("define void @f() { ret void }"))
	if err != nil {
		t.Fatal(err)
	}
	greedy := transforms.Pass{Name: "greedy", LLVM: func(_ *llvm.Module, env transforms.Env) error {
		held := make([]byte, 32<<20)
		<-env.Context.Done()
		runtime.KeepAlive(held)
		return env.Context.Err()
	}}
	for want, o := range map[string]Options{"--timeout": {Timeout: time.Millisecond}, "--max-memory": {MaxMemoryMB: 16, Timeout: time.Minute}} {
		c, _ := NewChecker(o)
		if after, _, err := c.Transform(t.Context(), m, greedy, TransformOptions{}); after != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want advice on %s", err, want)
		}
	}
}
