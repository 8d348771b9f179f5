package budget

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestAPartEndsWhenItsWorkIsSpent(t *testing.T) {
	whole, stop := Start(t.Context(), time.Hour)
	defer stop()
	half := whole.Part(Allowance{Share: 0.5})
	capped := half.Part(Allowance{Share: 0.5, Most: Second})
	if left, limited := half.Left(); left != 1800*Second || !limited {
		t.Fatalf("half an hour is %d, limited: %v", left, limited)
	}
	capped.Spend(Second - 1)
	if capped.Err() != nil {
		t.Error("the account ended with work left")
	}
	capped.Spend(1)
	if !errors.Is(capped.Err(), context.DeadlineExceeded) || half.Err() != nil {
		t.Errorf("after a second the inner account says %v, and the outer %v", capped.Err(), half.Err())
	}
	child, cancel := context.WithCancel(half)
	defer cancel()
	Of(child).Spend(1799 * Second)
	if half.Err() == nil {
		t.Error("work that was spent below another context is not counted")
	}
	// Only CPU time limits the whole.
	whole.Spend(3600 * Second)
	if whole.Err() != nil || whole.Part(Allowance{Share: 0.5}).Err() != nil {
		t.Error("counted work has ended the whole account")
	}
}

func TestCPUTimeEndsTheWhole(t *testing.T) {
	whole, stop := Start(t.Context(), 10*time.Millisecond)
	defer stop()
	for whole.Err() == nil {
		whole.Spend(1)
	}
	if !errors.Is(whole.Err(), context.DeadlineExceeded) || whole.Meter().Stuck() {
		t.Errorf("got %v, stuck: %v", whole.Err(), whole.Meter().Stuck())
	}
}
