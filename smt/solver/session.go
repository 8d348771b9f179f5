package solver

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

// Session is the queries about one function. A solver's search depends on what it was asked before, so
// a session has a process to itself, which starts afresh. It is not safe for concurrent use.
type Session struct {
	pool    *Pool
	process *process // nil until there is a query, and after one went wrong
	// asked and failed are as in [Pool.Record].
	asked, failed bool
}

// Open starts a session, which the caller closes. It costs nothing until its first query, and needs no pool before that.
func (p *Pool) Open() *Session { return &Session{pool: p} }

// Close hands the session's process back to the pool.
func (s *Session) Close() {
	p := s.pool
	if !s.asked && s.process == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked, p.failed = p.asked || s.asked, p.failed || s.failed
	if s.process != nil {
		p.idle, s.process = append(p.idle, s.process), nil
	}
}

// Failed reports whether a query went wrong for another reason than time.
func (s *Session) Failed() bool { return s.failed }

// Solve returns a model of formula, or nil if it has none. An error means that the answer is unknown: the
// account of ctx ended, or the solver gave up, died or talked nonsense. A model has been checked with the evaluator.
func (s *Session) Solve(ctx context.Context, formula *smt.Term) (model *smt.Model, err error) {
	account := budget.Of(ctx)
	if err := account.Err(); err != nil {
		return nil, err
	}
	script, answer := smt.Print(formula), ""
	err = s.talk(account, func() (err error) {
		answer, err = s.check(account, script)
		switch {
		case answer == "sat":
			model, err = s.model(formula, script)
		case answer == "unknown" && account.Err() == nil:
			err = errors.New("the solver gave up")
		}
		return err
	})
	if ended := account.Err(); ended != nil && (err != nil || answer == "unknown") {
		err = ended
	}
	s.asked, s.failed = true, s.failed || err != nil && account.Err() == nil
	return model, err
}

// talk runs an exchange with the session's process, which it ends if ctx does or the exchange fails.
func (s *Session) talk(ctx context.Context, exchange func() error) (err error) {
	if s.process == nil {
		if s.process, err = s.pool.take(); err != nil {
			return err
		}
		if s.process.scope == pushed {
			s.process.scope = foreign
		}
	}
	done := budget.Of(ctx).Meter().Watch(budget.ProcessClock(s.process.cmd.Process.Pid))
	cancel := context.AfterFunc(ctx, s.process.kill)
	err = exchange()
	done()
	if killed := !cancel(); killed || err != nil {
		s.process.stop()
		s.process = nil
	}
	return err
}

// check returns "sat", "unsat" or "unknown", and charges the solver's work to an account.
func (s *Session) check(account *budget.Account, script *smt.Script) (string, error) {
	d := s.pool.dialect
	command, stepCost := d.checkCommand(script)
	account.Spend(queryCost + byteCost*budget.Work(len(script.Text)))
	left, limited := account.Left()
	steps := int64(0)
	if limited {
		steps = int64(left/stepCost) + 1
	}
	reply, err := s.process.exchange(script.Text + d.limit(steps) + command + d.limit(0) + d.askSteps)
	if err != nil {
		return "", err
	}
	answer, statistics, _ := strings.Cut(reply, " ")
	total, counted := d.stepsIn(statistics)
	if answer != "sat" && answer != "unsat" && answer != "unknown" || statistics != "" && !counted {
		return "", unexpected(reply)
	}
	account.Spend(stepCost * budget.Work(max(total-s.process.steps, 0)))
	s.process.steps = total
	return answer, nil
}

// What a query counts for besides the solver's own steps.
const (
	queryCost = 2 * budget.Millisecond
	byteCost  = 150
)

func (s *Session) model(formula *smt.Term, script *smt.Script) (*smt.Model, error) {
	var values []smt.Value
	if len(script.Leaves) > 0 {
		names := make([]string, len(script.Leaves))
		for i := range names {
			names[i] = smt.LeafName(i)
		}
		reply, err := s.process.followUp("(get-value (" + strings.Join(names, " ") + "))")
		if err != nil {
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
