package bdd

import (
	"cmp"
	"slices"

	"github.com/assay-tv/assay/smt"
)

// The order of variables decides a diagram's size, and never its meaning. Bits
// that meet in an operator form a column and stay adjacent. The columns of words
// that meet form a group, highest first. A shift's amount comes before its group.

// sets is a union-find forest.
type sets []int32

func (s sets) root(i int32) int32 {
	for ; s[i] != i; i = s[i] {
		s[i] = s[s[i]]
	}
	return i
}

// join accepts noInput on either side, and returns a member of the joined set.
func (s sets) join(i, j int32) int32 {
	if i == noInput || j == noInput {
		return max(i, j)
	}
	i, j = s.root(i), s.root(j)
	s[max(i, j)] = min(i, j)
	return min(i, j)
}

const noInput = -1

// A row names, for each bit of a word, one input bit of its column, or noInput.
type row []int32

type layout struct {
	columns sets
	place   []int // of each input bit in its leaf
	rows    []row // whose bits should stay in order
	amounts []row
}

// levels gives a level to each bit of each leaf. Terms come operands first.
func levels(terms []*smt.Term) map[*smt.Term][]int32 {
	var l layout
	rows := make(map[*smt.Term]row, len(terms))
	for _, t := range terms {
		rows[t] = l.visit(t, rows)
	}
	level, result := l.sort(), map[*smt.Term][]int32{}
	for _, t := range terms {
		if isLeaf(t) {
			result[t] = level[rows[t][0]:][:t.Width()]
		}
	}
	return result
}

func (l *layout) visit(t *smt.Term, rows map[*smt.Term]row) row {
	args, w := t.Args(), t.Width()
	blank := func(width int) row { return slices.Repeat(row{noInput}, width) }
	switch op := t.Op(); {
	case isLeaf(t):
		r := make(row, w)
		for i := range r {
			r[i] = int32(len(l.columns))
			l.columns, l.place = append(l.columns, r[i]), append(l.place, i)
		}
		l.rows = append(l.rows, r)
		return r
	case op == smt.OpConst, t.Sort() == smt.Bool && args[0].Sort() == smt.Bool:
		return blank(w)
	case op == smt.OpNot:
		return rows[args[0]]
	case op == smt.OpConcat:
		return slices.Concat(rows[args[1]], rows[args[0]])
	case op == smt.OpExtract:
		return rows[args[0]][t.LowBit():][:w]
	case op == smt.OpSExt:
		return slices.Concat(rows[args[0]], blank(w-args[0].Width()))
	case op == smt.OpShl || op == smt.OpLShr || op == smt.OpAShr:
		l.amounts = append(l.amounts, rows[args[1]][:amountBits(w)])
		return rows[args[0]]
	case op == smt.OpMul && args[1].IsConst():
		twos := min(int(args[1].Value().Big().TrailingZeroBits()), w)
		return slices.Concat(blank(twos), rows[args[0]][:w-twos])
	}
	r := l.align(rows[args[len(args)-2]], rows[args[len(args)-1]])
	if t.Sort() == smt.Bool {
		return blank(1)
	}
	return r
}

func (l *layout) align(x, y row) row {
	r := make(row, len(x))
	for i := range r {
		r[i] = l.columns.join(x[i], y[i])
	}
	l.rows = append(l.rows, r)
	return r
}

// sort returns the level of each input bit.
func (l *layout) sort() []int32 {
	n := len(l.columns)
	groups := slices.Clone(l.columns)
	height, placed := make([]int, n), make([]bool, n) // by column
	slices.SortStableFunc(l.rows, func(x, y row) int { return len(y) - len(x) })
	for _, r := range l.rows {
		offset, member := 0, int32(noInput)
		for i, input := range r {
			member = groups.join(member, input)
			if input != noInput && placed[l.columns.root(input)] {
				offset = height[l.columns.root(input)] - i
			}
		}
		for i, input := range r {
			if input != noInput && !placed[l.columns.root(input)] {
				height[l.columns.root(input)], placed[l.columns.root(input)] = offset+i, true
			}
		}
	}
	for _, amount := range l.amounts {
		for i, input := range amount {
			if input != noInput {
				height[l.columns.root(input)] = 1<<30 + i
			}
		}
	}
	type rank struct{ group, depth, column, place, input int }
	ranks := make([]rank, n)
	for i := range ranks {
		column := l.columns.root(int32(i))
		ranks[i] = rank{int(groups.root(column)), -height[column], int(column), -l.place[i], i}
		if height[column] >= 1<<30 {
			ranks[i].group = -1
		}
	}
	slices.SortFunc(ranks, func(x, y rank) int {
		return cmp.Or(x.group-y.group, x.depth-y.depth, x.column-y.column, x.place-y.place, x.input-y.input)
	})
	level := make([]int32, n)
	for at, r := range ranks {
		level[r.input] = int32(at)
	}
	return level
}
