package budget

import (
	"time"

	"golang.org/x/sys/unix"
)

// Linux numbers the CPU clock of a task after the task, as clock_getcpuclockid(3) and pthread_getcpuclockid(3) do.
const (
	schedulerClock = 2
	perThread      = 4
)

func threadClock() Clock { return cpuClock(^unix.Gettid()<<3 | schedulerClock | perThread) }

// ProcessClock starts a clock for a child process.
func ProcessClock(pid int) Clock { return cpuClock(^pid<<3 | schedulerClock) }

func cpuClock(id int) Clock {
	read := func() time.Duration {
		var t unix.Timespec
		unix.ClockGettime(int32(id), &t) // leaves zero if the task is gone
		return time.Duration(t.Nano())
	}
	start := read()
	return func() time.Duration { return max(read()-start, 0) }
}
