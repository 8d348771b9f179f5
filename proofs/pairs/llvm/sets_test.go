package llvm_test

import (
	"math/bits"
	"slices"
	"strings"
)

// This file runs a tinyFunction on sets of values. It shares nothing with the encoding.

// valueSet has bit n set if a use may see the number n, and poisonBit if it may see poison.
type valueSet uint32

const (
	poisonIndex          = 16
	poisonBit   valueSet = 1 << poisonIndex
)

func everyValue(width int) valueSet { return 1<<(1<<width) - 1 }

func (s valueSet) members() []int {
	var all []int
	for ; s != 0; s &= s - 1 {
		all = append(all, bits.TrailingZeros32(uint32(s)))
	}
	return all
}

func (s valueSet) isDefined() bool { return s != poisonBit && s&(s-1) == 0 }

func signed(n, width int) int { return n - n>>(width-1)<<width }

// apply gives the result of a binary instruction on two members, or 0 for undefined behaviour.
func (in tinyInstr) apply(x, y, width int) valueSet {
	sx, sy, least := signed(x, width), signed(y, width), -1<<(width-1)
	if strings.HasSuffix(in.op, "div") || strings.HasSuffix(in.op, "rem") {
		if y == 0 || y == poisonIndex || in.op[0] == 's' && sy == -1 && (x == poisonIndex || sx == least) {
			return 0
		}
	}
	if x == poisonIndex || y == poisonIndex || strings.Contains(in.op, "sh") && y >= width {
		return poisonBit
	}
	// The exact results on the unsigned and the signed readings.
	var u, s int
	inexact := false
	switch in.op {
	case "add":
		u, s = x+y, sx+sy
	case "sub":
		u, s = x-y, sx-sy
	case "mul":
		u, s = x*y, sx*sy
	case "shl":
		u, s = x<<y, sx<<y
	case "udiv":
		u, inexact = x/y, x%y != 0
	case "sdiv":
		u, inexact = sx/sy, sx%sy != 0
	case "lshr":
		u, inexact = x>>y, x>>y<<y != x
	case "ashr":
		u, inexact = sx>>y, x>>y<<y != x
	case "urem":
		u = x % y
	case "srem":
		u = sx % sy
	case "and":
		u = x & y
	case "or":
		u = x | y
	case "xor":
		u = x ^ y
	case "icmp":
		if map[string]bool{"eq": x == y, "ne": x != y, "ult": x < y, "uge": x >= y, "slt": sx < sy, "sgt": sx > sy}[in.pred] {
			u = 1
		}
	}
	result := u & (1<<width - 1)
	if in.has("nuw") && u != result || in.has("nsw") && s != signed(result, width) || in.has("exact") && inexact ||
		in.has("disjoint") && x&y != 0 || in.has("samesign") && sx < 0 != (sy < 0) {
		return poisonBit
	}
	return 1 << result
}

func (in tinyInstr) has(flag string) bool { return slices.Contains(in.flags, flag) }

// cast gives the result of an instruction with one operand on one member.
func (in tinyInstr) cast(x, width int) valueSet {
	switch {
	case x == poisonIndex, in.has("nuw") && x > 1, in.has("nsw") && signed(x, width) != -(x&1), in.has("nneg") && x == 1:
		return poisonBit
	case in.op == "trunc":
		return 1 << (x & 1)
	case in.op == "sext":
		return 1 << (x * (1<<width - 1))
	}
	return 1 << x
}

// setRun explores every run of a function on one input.
type setRun struct {
	tinyFunction
	values    []valueSet
	undefined bool
	results   []valueSet
}

func (f tinyFunction) runOn(x, y valueSet) *setRun {
	r := &setRun{tinyFunction: f, values: make([]valueSet, tinyParams+len(f.instrs))}
	r.values[0], r.values[1] = x, y
	if r.undefined = f.definedParam && !x.isDefined(); !r.undefined {
		r.from(0, entry)
	}
	return r
}

func (r *setRun) read(o tinyOperand) valueSet {
	if o.literal != 0 {
		return o.literal
	}
	return r.values[o.value]
}

// from runs instruction i and those after it, once the branch has taken an arm.
func (r *setRun) from(i int, arm tinyBlock) {
	if i == len(r.instrs) {
		result := r.values[len(r.values)-1]
		r.undefined, r.results = r.undefined || r.definedResult && !result.isDefined(), append(r.results, result)
		return
	}
	in, out := r.instrs[i], &r.values[tinyParams+i]
	switch x := r.read(in.args[0]); {
	case r.undefined:
		return
	case (in.block == left || in.block == right) && in.block != arm:
	case in.op == "br":
		r.undefined, arm = !x.isDefined(), right
		if x == 1<<1 {
			arm = left
		}
	case in.op == "phi":
		*out = r.read(in.args[arm-left])
	case in.op == "freeze":
		if x&poisonBit != 0 {
			x = everyValue(in.width)
		}
		for _, n := range x.members() {
			*out = 1 << n
			r.from(i+1, arm)
		}
		return
	default:
		*out = r.compute(in)
	}
	r.from(i+1, arm)
}

func (r *setRun) compute(in tinyInstr) (out valueSet) {
	for _, x := range r.read(in.args[0]).members() {
		switch {
		case len(in.args) == 1:
			out |= in.cast(x, r.width)
		case in.op != "select":
			for _, y := range r.read(in.args[1]).members() {
				one := in.apply(x, y, in.args[0].width)
				r.undefined, out = r.undefined || one == 0, out|one
			}
		case x == poisonIndex:
			out |= poisonBit
		default:
			out |= r.read(in.args[2-x])
		}
	}
	return out
}

// refinesByEnumeration reports whether, on every input, each run of tgt is within some run of src.
func refinesByEnumeration(src, tgt tinyFunction) bool {
	inputs := []valueSet{poisonBit, everyValue(src.width)}
	for n := range 1 << src.width {
		inputs = append(inputs, 1<<n)
	}
	for _, x := range inputs {
		for _, y := range inputs {
			from := src.runOn(x, y)
			if from.undefined {
				continue
			}
			to := tgt.runOn(x, y)
			if to.undefined || slices.ContainsFunc(to.results, func(t valueSet) bool {
				return !slices.ContainsFunc(from.results, func(s valueSet) bool { return s&poisonBit != 0 || t&^s == 0 })
			}) {
				return false
			}
		}
	}
	return true
}
