// Package budget limits the work on one function in a way that does not depend on the machine's load.
//
// There are two limits. The outer one is CPU time: that of the goroutine that does the work, and of its
// solver. Inside it, each attempt gets a part of what is left in counted [Work]. So the same attempts are
// made, and get as far, however busy or fast the machine is, unless the CPU time runs out first.
package budget

import (
	"context"
	"math"
	"time"
)

// Work is counted effort. Its unit is about a nanosecond of a current processor, so that it can be set against a time limit.
type Work int64

// Amounts of work.
const (
	Microsecond Work = 1000
	Millisecond      = 1000 * Microsecond
	Second           = 1000 * Millisecond
)

// An Allowance says how much of the work that is left an attempt may use.
type Allowance struct {
	Share float64 // 0 means all of it
	Most  Work    // 0 means that only the share limits it
}

// Account is the work that an attempt may do. It is a context, whose Err is [context.DeadlineExceeded] once
// that is spent. Its Done does not close then, since only the goroutine that does the work can spend it.
type Account struct {
	context.Context
	meter *Meter
	// end is the reading of the meter at which the account is empty.
	end Work
	// soft says that end only serves to size the parts, since the CPU time is the real limit.
	soft bool
}

type accountKey struct{}

// unmetered is the work that is shared out under a context without a deadline.
const unmetered = 60 * Second

// Of returns the account that ctx is, or else one that is limited as ctx is.
func Of(ctx context.Context) *Account {
	if a, ok := ctx.(*Account); ok {
		return a
	}
	if outer, ok := ctx.Value(accountKey{}).(*Account); ok {
		return &Account{ctx, outer.meter, outer.end, outer.soft}
	}
	total := unmetered
	if deadline, ok := ctx.Deadline(); ok {
		total = Work(time.Until(deadline))
	}
	return &Account{ctx, &Meter{}, total, true}
}

// Value lets [Of] find the account below another context.
func (a *Account) Value(key any) any {
	if key == (accountKey{}) {
		return a
	}
	return a.Context.Value(key)
}

// Err reports whether the work is spent, the time is over, or the context was cancelled.
func (a *Account) Err() error {
	switch err := a.Context.Err(); {
	case err != nil && context.Cause(a.Context) == context.DeadlineExceeded:
		return context.DeadlineExceeded
	case err != nil:
		return err
	case !a.soft && a.meter.spent >= a.end:
		return context.DeadlineExceeded
	}
	return nil
}

// Spend counts work that has been done.
func (a *Account) Spend(w Work) { a.meter.spent += w }

// Left returns the work that may still be done, and false if only CPU time limits it.
func (a *Account) Left() (Work, bool) { return max(a.end-a.meter.spent, 0), !a.soft }

// Part returns an account for one attempt. What that spends, a spends too.
func (a *Account) Part(allowed Allowance) *Account {
	if allowed.Most == 0 && (allowed.Share == 0 || allowed.Share >= 1) {
		return a
	}
	left, _ := a.Left()
	if a.soft {
		// A machine that is faster than the unit assumes has time left when the work is spent.
		left = max(left, a.meter.total/10)
	}
	if allowed.Share > 0 {
		left = Work(math.Ceil(float64(left) * min(allowed.Share, 1)))
	}
	if allowed.Most > 0 {
		left = min(left, allowed.Most)
	}
	return &Account{a.Context, a.meter, a.meter.spent + left, false}
}

// Meter returns what measures the work on the whole function.
func (a *Account) Meter() *Meter { return a.meter }
