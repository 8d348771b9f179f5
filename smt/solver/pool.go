package solver

import (
	"context"
	"fmt"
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

// Solve is [Session.Solve] in a session of its own. A session is cheaper for many queries.
func (p *Pool) Solve(ctx context.Context, formula *smt.Term) (*smt.Model, error) {
	s := p.Open()
	defer s.Close()
	return s.Solve(ctx, formula)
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
	s := p.Open()
	defer s.Close()
	err := s.talk(ctx, func() error {
		_, err := s.process.exchange("")
		return err
	})
	if err == nil || ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("the solver %s does not start: %w", p.path, err)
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
