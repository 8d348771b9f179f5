package solver

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// childAttributes gives a solver its own process group, so that a wrapper
// script's children can be killed with it, and has it die with us.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func killGroup(p *os.Process) { syscall.Kill(-p.Pid, syscall.SIGKILL) }

// codeAllowanceMB is address space for the solver's code and stacks, beyond its data.
const codeAllowanceMB = 256

// limitMemory fails only if a lower limit is already in force, or the process is gone.
func limitMemory(p *os.Process, memoryMB int) {
	bytes := uint64(memoryMB+codeAllowanceMB) << 20
	unix.Prlimit(p.Pid, unix.RLIMIT_AS, &unix.Rlimit{Cur: bytes, Max: bytes}, nil)
}
