package solver

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

func TestSolversAgreeOnEverySort(t *testing.T) {
	for _, name := range []string{"z3", "cvc5"} {
		t.Run(name, func(t *testing.T) {
			path := testtool.Path(t, name)
			pool := NewPool(path, 1024)
			defer pool.Close()
			b := smt.NewPlainBuilder(t.Context())
			x, n, p := b.Var("|x) (exit", smt.BV(70)), b.Var("n", smt.Int), b.Var("p", smt.Bool)
			f := b.Func("f", smt.BV(3), smt.Int)
			facts := b.And(p, b.Eq(b.Add(x, b.BV(70, 1)), b.BV(70, 0)), b.Eq(b.Add(n, b.Int(5)), b.Int(2)), b.Eq(b.Apply(f, n), b.BV(3, 5)))
			m, err := pool.Solve(t.Context(), facts)
			if err != nil || m == nil {
				t.Fatalf("got %v, %v", m, err)
			}
			if m.Eval(x).Signed(70).Int64() != -1 || m.Eval(n).Big().Int64() != -3 || m.Eval(b.Apply(f, b.Int(-3))).Uint64() != 5 {
				t.Errorf("wrong model: x = %v, n = %v", m.Eval(x), m.Eval(n))
			}
			if m, err := pool.Solve(t.Context(), b.And(facts, b.IsZero(b.Apply(f, b.Int(-3))))); m != nil || err != nil {
				t.Errorf("contradiction: got %v, %v", m, err)
			}
		})
	}
}

func script(t *testing.T, dir, name, body string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// answering replies to each query with the given shell commands.
func answering(commands string) string {
	return `while read -r l; do case "$l" in "(check-sat"*) ` + commands + `;; "(get-value"*) echo "((v0 false))";; "(echo"*) echo end-of-reply;; esac; done`
}

func TestBrokenSolverCostsOneAnswer(t *testing.T) {
	for name, c := range map[string]struct{ body, want string }{
		"dies":              {"exit 1", "died"},
		"hangs":             {"exec sleep 600", "deadline"},
		"babbles":           {answering("echo banana"), "banana"},
		"errs then answers": {answering(`echo '(error "x")'; echo unsat`), "unexpected"},
		"gives up":          {answering("echo unknown"), "gave up"},
		"lies":              {answering("echo sat"), "does not satisfy"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			pidFile := filepath.Join(dir, "pid")
			pool := NewPool(script(t, dir, "z3", "if [ -e "+pidFile+" ]; then "+answering("echo unsat")+"; exit; fi\necho $$ >"+pidFile+"\n"+c.body), 1024)
			defer pool.Close()
			p := smt.NewBuilder(t.Context()).Var("p", smt.Bool)
			limit := time.Minute
			if name == "hangs" {
				limit = time.Second
			}
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			defer cancel()
			if _, err := pool.Solve(ctx, p); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Fatalf("got %v, want an error with %q", err, c.want)
			}
			text, _ := os.ReadFile(pidFile)
			pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
			if err != nil {
				t.Fatal(err)
			}
			if proc, err := os.FindProcess(pid); err == nil && proc.Signal(syscall.Signal(0)) == nil {
				t.Errorf("process %d is still there", pid)
			}
			if m, err := pool.Solve(t.Context(), p); m != nil || err != nil {
				t.Errorf("the next query got %v, %v", m, err)
			}
		})
	}
}

func TestFindPrefersFlagThenEnvironmentThenPath(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	t.Setenv("ASSAY_SOLVER", "")
	if _, err := Find(""); !errors.Is(err, ErrNotFound) {
		t.Errorf("nothing installed: got %v", err)
	}
	expect := func(flag, want string) {
		t.Helper()
		if got, err := Find(flag); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	expect("", script(t, dir, "z3", ""))
	t.Setenv("ASSAY_SOLVER", "second")
	expect("", script(t, dir, "second", ""))
	expect("first", script(t, dir, "first", ""))
	if _, err := Find("absent"); err == nil || errors.Is(err, ErrNotFound) {
		t.Errorf("a named solver that is missing: got %v", err)
	}
}

func TestTheSameQueryCostsTheSameWork(t *testing.T) {
	pool := NewPool(testtool.Path(t, "z3"), 1024)
	defer pool.Close()
	b := smt.NewBuilder(t.Context())
	x, y := b.Var("x", smt.BV(64)), b.Var("y", smt.BV(64))
	hard := b.And(b.Eq(b.UDiv(b.Mul(x, x), y), b.BV(64, 1234567890123456789)), b.Ult(b.BV(64, 3), y))
	var spent []budget.Work
	for range 2 {
		account, session := budget.Of(t.Context()), pool.Open()
		before, _ := account.Left()
		if _, err := session.Solve(account.Part(budget.Allowance{Most: 50 * budget.Millisecond}), hard); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a hard query with little work gives %v", err)
		}
		if m, err := session.Solve(account, b.Eq(b.Add(x, y), b.BV(64, 7))); m == nil || session.Failed() {
			t.Fatalf("the next query gives %v", err)
		}
		session.Close()
		after, _ := account.Left()
		spent = append(spent, before-after)
	}
	if spent[0] != spent[1] {
		t.Errorf("a new process spent %d, and a used one %d", spent[0], spent[1])
	}
}

func TestAPoolSolvesEachQueryAfresh(t *testing.T) {
	pool := NewPool(testtool.Path(t, "z3"), 1024)
	defer pool.Close()
	b := smt.NewBuilder(t.Context())
	f, x, y := b.Func("f", smt.Int, smt.Int), b.Var("x", smt.Int), b.Var("y", smt.Int)
	loose := b.And(b.Ne(b.Apply(f, x), b.Apply(f, y)), b.Or(b.Slt(x, y), b.Slt(b.Apply(f, y), x)))
	seen := map[[2]uint64]bool{}
	for i := range int64(8) {
		m, err := pool.Solve(t.Context(), loose)
		if m == nil || pool.idle[0].steps == 0 {
			t.Fatal(err)
		}
		seen[[2]uint64{m.Eval(x).Uint64(), uint64(pool.idle[0].steps)}] = true
		pool.Solve(t.Context(), b.And(loose, b.Slt(b.Int(i), b.Apply(f, b.Add(x, y)))))
	}
	if len(seen) > 1 {
		t.Errorf("the same query gave these values of x and counts of steps: %v", seen)
	}
}
