package solver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/assay-tv/assay/smt"
)

// Pool keeps solver processes between queries, starting them as they are
// needed. It is safe for concurrent use.
type Pool struct {
	path     string
	dialect  dialect
	memoryMB int

	mu   sync.Mutex
	idle []*process
}

// NewPool returns a pool of the solver at path, each process limited to memoryMB.
// A program whose name holds "cvc5" is spoken to as cvc5, any other as Z3.
func NewPool(path string, memoryMB int) *Pool {
	return &Pool{path: path, dialect: dialectOf(path), memoryMB: memoryMB}
}

// Close ends the pool's processes and waits for them. No Solve may be running.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, proc := range p.idle {
		proc.stop()
	}
	p.idle = nil
}

// Solve returns a model of formula, or nil if it has none. An error means that
// the answer is unknown: ctx ended, or the solver gave up, died or talked
// nonsense. Its process is then gone, and the next query gets a new one.
// A model has been checked with the evaluator.
func (p *Pool) Solve(ctx context.Context, formula *smt.Term) (*smt.Model, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	proc, err := p.take()
	if err != nil {
		return nil, err
	}
	cancel := context.AfterFunc(ctx, proc.kill)
	model, err := p.ask(proc, formula)
	if killed := !cancel(); killed || err != nil {
		proc.stop()
		if killed && err != nil {
			err = ctx.Err()
		}
		return model, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, proc)
	return model, nil
}

func (p *Pool) take() (*process, error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		defer p.mu.Unlock()
		proc := p.idle[last]
		p.idle = p.idle[:last]
		return proc, nil
	}
	p.mu.Unlock()
	return start(p.path, p.dialect.arguments(p.memoryMB), p.memoryMB)
}

func (p *Pool) ask(proc *process, formula *smt.Term) (*smt.Model, error) {
	script := smt.Print(formula)
	reply, err := proc.exchange(script.Text + p.dialect.checkCommand(script))
	switch {
	case err != nil:
		return nil, err
	case reply == "unsat":
		return nil, nil
	case reply == "unknown":
		return nil, errors.New("the solver gave up")
	case reply != "sat":
		return nil, unexpected(reply)
	}
	var values []smt.Value
	if len(script.Leaves) > 0 {
		names := make([]string, len(script.Leaves))
		for i := range names {
			names[i] = smt.LeafName(i)
		}
		if reply, err = proc.followUp("(get-value (" + strings.Join(names, " ") + "))"); err != nil {
			return nil, err
		}
		if values, err = parseValues(reply, script.Leaves); err != nil {
			return nil, err
		}
	}
	model := smt.Compile(formula).Model(func(i int, _ []smt.Value) smt.Value { return values[i] })
	if !model.Holds(formula) {
		return nil, errors.New("the solver's model does not satisfy the formula")
	}
	return model, nil
}

func unexpected(reply string) error {
	if strings.Contains(reply, "memory") || strings.Contains(reply, "bad_alloc") {
		return errors.New("the solver ran out of memory")
	}
	return fmt.Errorf("unexpected reply from the solver: %.120q", reply)
}
