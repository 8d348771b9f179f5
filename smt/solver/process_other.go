//go:build !linux

package solver

import (
	"os"
	"syscall"
)

// A solver stays in our process group here, so that Ctrl-C reaches it.
func childAttributes() *syscall.SysProcAttr { return nil }

func killGroup(p *os.Process) { p.Kill() }

// limitMemory leaves the limit to Z3's own accounting.
func limitMemory(*os.Process, int) {}
