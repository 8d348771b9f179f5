// Package child runs compilers so that they end when assay does, even if it is killed.
package child

import (
	"context"
	"errors"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// Cmd is a command in a session of its own. All of its process group is killed when its context ends, when it
// has been waited for, and when this process dies. So the programs that a compiler's driver starts end too.
type Cmd struct {
	*exec.Cmd
	release func()
}

// Command is like [exec.CommandContext].
func Command(ctx context.Context, args ...string) *Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return &Cmd{Cmd: cmd}
}

// Start starts the command, and a shell that waits for the end of a pipe that only this process holds open.
func (c *Cmd) Start() error {
	if err := c.Cmd.Start(); err != nil {
		return err
	}
	guard := exec.Command("/bin/sh", "-c", `read -r _; kill -s KILL -- "-$0"`, strconv.Itoa(c.Process.Pid))
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		return errors.Join(err, c.Cancel(), c.Cmd.Wait())
	}
	c.release = func() {
		lifeline.Close()
		guard.Wait() // fails if there was nothing left to kill
	}
	return nil
}

// Wait waits for a command that has been started.
func (c *Cmd) Wait() error {
	defer c.release()
	return c.Cmd.Wait()
}

// Run starts the command and waits for it.
func (c *Cmd) Run() error {
	if err := c.Start(); err != nil {
		return err
	}
	return c.Wait()
}
