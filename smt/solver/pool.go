package solver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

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
	// asked says that the solver has had a query, and failed that one went wrong for another reason than time.
	asked, failed bool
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
	model, _, err := p.SolveTimed(ctx, formula)
	return model, err
}

// SolveTimed is Solve, and also returns the CPU time that the solver spent.
func (p *Pool) SolveTimed(ctx context.Context, formula *smt.Term) (model *smt.Model, cpu time.Duration, err error) {
	if err := ctx.Err(); err != nil {
		return nil, 0, err
	}
	cpu, err = p.use(ctx, func(proc *process) (err error) {
		model, err = p.ask(proc, formula)
		return err
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked, p.failed = true, p.failed || err != nil && ctx.Err() == nil
	return model, cpu, err
}

// Record reports whether the solver has had a query, and whether one went wrong for another reason than time.
func (p *Pool) Record() (asked, failed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.asked, p.failed
}

// probeTime is how long Probe waits. A solver that is silent for longer has started, and is only slow.
const probeTime = 2 * time.Second

// Probe returns an error if the solver cannot be started, or does not speak SMT-LIB.
func (p *Pool) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	_, err := p.use(ctx, func(proc *process) error {
		_, err := proc.exchange("")
		return err
	})
	if err == nil || ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("the solver %s does not start: %w", p.path, err)
}

// use lends a process to talk, and returns the CPU time that it spent. It keeps the process only if all went well.
func (p *Pool) use(ctx context.Context, talk func(*process) error) (time.Duration, error) {
	proc, err := p.take()
	if err != nil {
		return 0, err
	}
	cancel := context.AfterFunc(ctx, proc.kill)
	err = talk(proc)
	if killed := !cancel(); killed || err != nil {
		proc.stop()
		if killed && err != nil {
			err = ctx.Err()
		}
		return proc.lap(), err
	}
	cpu := proc.lap()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, proc)
	return cpu, nil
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
