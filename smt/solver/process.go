package solver

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// maxReply bounds what one reply may hold, against a solver that never stops printing.
const maxReply = 64 << 20

const endOfReply = "end-of-reply"

// mallocTuning has glibc's allocator use huge pages and keep what is freed.
// Page faults are otherwise half of Z3's start, and of each easy query.
const mallocTuning = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216:" +
	"glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=134217728"

// scope says what a solver holds from earlier queries.
type scope uint8

const (
	fresh   scope = iota
	pushed        // the last query of this session
	foreign       // those of another session
)

// process is one running solver.
type process struct {
	cmd   *exec.Cmd
	in    io.WriteCloser
	out   *os.File
	lines *bufio.Scanner
	scope scope
	steps int64 // how many the solver has counted since it started afresh
}

func start(path string, args []string, memoryMB int) (*process, error) {
	out, child, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer child.Close()
	cmd := exec.Command(path, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = child, child, childAttributes()
	cmd.Env = append([]string{mallocTuning}, os.Environ()...) // the user's own setting wins
	in, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		out.Close()
		return nil, fmt.Errorf("cannot start the solver: %w", err)
	}
	limitMemory(cmd.Process, memoryMB)
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, maxReply)
	return &process{cmd: cmd, in: in, out: out, lines: lines}, nil
}

// exchange sends commands in a fresh scope and returns the reply.
func (p *process) exchange(commands string) (string, error) {
	opening := [...]string{fresh: "", pushed: "(pop 1)\n", foreign: "(reset)\n"}[p.scope]
	if p.scope == foreign {
		p.steps = 0
	}
	p.scope = pushed
	return p.followUp(opening + "(push 1)\n" + commands)
}

// followUp sends commands in the current scope and returns the reply.
func (p *process) followUp(commands string) (string, error) {
	// Writing beside reading keeps a full pipe from blocking both ends.
	// A failed write shows as the end of the output.
	go io.WriteString(p.in, commands+"\n(echo \""+endOfReply+"\")\n")
	var reply strings.Builder
	for reply.Len() < maxReply && p.lines.Scan() {
		line := strings.TrimSpace(p.lines.Text())
		if strings.Trim(line, `"`) == endOfReply {
			return strings.TrimSpace(reply.String()), nil
		}
		reply.WriteString(line + " ")
	}
	if reply.Len() > 0 {
		return "", unexpected(reply.String())
	}
	return "", errors.New("the solver died")
}

// kill ends the process, and any exchange with it, without waiting.
func (p *process) kill() {
	killGroup(p.cmd.Process)
	p.out.Close()
}

// stop ends the process and waits for it, so that its CPU time counts as ours.
func (p *process) stop() {
	p.kill()
	p.in.Close()
	p.cmd.Wait() // reports only that we killed it
}
