//go:build !linux

package budget

import "time"

// Here one thread cannot read another's CPU clock, so wall time stands in for it. That includes the solver's time.
func threadClock() Clock {
	start := time.Now()
	return func() time.Duration { return time.Since(start) }
}

// ProcessClock returns a clock that stands still.
func ProcessClock(int) Clock { return func() time.Duration { return 0 } }
