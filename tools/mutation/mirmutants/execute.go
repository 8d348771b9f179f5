package mirmutants

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/tools/mutation"
)

// Execute compiles the source and the mutants into one program, and runs it at several VLENs.
//
// Each input is run twice: qemu keeps agnostic lanes, and then sets them to ones, with other
// junk in the spare registers. A lane is compared only if that never changes it in the source.
func (l *Language) Execute(ctx context.Context, c mutation.Case, mutants []assay.Pair, rng *rand.Rand) ([]mutation.Run, error) {
	runs := make([]mutation.Run, len(mutants))
	skip := func(reason string) ([]mutation.Run, error) {
		for i := range runs {
			if runs[i].Compared == 0 && runs[i].Difference == "" && runs[i].Skipped == "" {
				runs[i].Skipped = reason
			}
		}
		return runs, ctx.Err()
	}
	source, err := l.module(c.Pair.Source.Module().Source())
	if err != nil {
		return nil, err
	}
	llc, err := compiler(source.Newest)
	if err := errors.Join(err, l.compileDriver(ctx)); err != nil {
		return nil, err
	}
	functions := []*mir.Function{llc.prepare(source.Function(c.Pair.Source.Name()), source.Newest)}
	for _, pair := range mutants {
		m, err := mir.Parse(pair.Target.Module().Source())
		if err != nil {
			return nil, err
		}
		functions = append(functions, llc.prepare(m.Function(pair.Target.Name()), m.Newest))
	}
	s, err := newSubject(source, functions[0])
	if err != nil {
		return skip(err.Error())
	}
	object, kept := llc.compileMost(ctx, functions)
	var compiled []*mutation.Run
	for i := range runs {
		if slices.Contains(kept, i+1) {
			compiled = append(compiled, &runs[i])
		} else {
			runs[i].Skipped = "llc rejects the source or the mutant"
		}
	}
	if len(compiled) == 0 {
		return runs, ctx.Err()
	}
	dir, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program, err := l.link(ctx, dir, object)
	if err != nil {
		return nil, err
	}
	for _, vlen := range s.vlens {
		if err := (generator{rng, s, vlen / 8}).try(ctx, program, compiled); errors.As(err, new(*exec.ExitError)) {
			return skip("qemu aborts")
		} else if err != nil {
			return nil, err
		}
	}
	return skip("the source traps, or leaves its result undefined, on every input")
}

// outcome is one request, and the answer of each function with agnostic lanes kept and set to ones.
type outcome struct {
	request []byte
	answers [2][][]byte
}

// try runs the program at one VLEN.
func (g generator) try(ctx context.Context, program string, runs []*mutation.Run) error {
	const groups = 10
	var outcomes []outcome
	var hasZero [groups]bool
	for i := range groups {
		var requests [][]byte
		requests, hasZero[i] = g.group()
		for _, request := range requests {
			outcomes = append(outcomes, outcome{request: request})
		}
	}
	for mode, ones := range []bool{false, true} {
		input := binary.LittleEndian.AppendUint64(nil, uint64(g.memory))
		for _, o := range outcomes {
			input = append(input, g.scrambled(o.request)...)
		}
		cpu := fmt.Sprintf("rv64,v=true,vext_spec=v1.0,vlen=%d,rvv_ta_all_1s=%t,rvv_ma_all_1s=%[2]t", 8*g.vlenb, ones)
		output, err := command(ctx, input, "qemu-riscv64", "-cpu", cpu, program)
		if err != nil {
			return err
		}
		each := (1 + len(runs)) * g.size()
		if len(output) != each*len(outcomes) {
			return fmt.Errorf("qemu answered %d of %d requests", len(output)/each, len(outcomes))
		}
		for i := range outcomes {
			outcomes[i].answers[mode] = slices.Collect(slices.Chunk(output[i*each:][:each], g.size()))
		}
	}
	for i := range groups {
		g.compare(outcomes[i*g.draws():][:g.draws()], hasZero[i], runs)
	}
	return nil
}

func (g generator) compare(group []outcome, hasZero bool, runs []*mutation.Run) {
	const illegalInstruction = 4 // qemu 7.2 lacks Zvbb
	if slices.ContainsFunc(group, func(o outcome) bool { return o.answers[0][0][atSignal] != 0 || o.answers[1][0][atSignal] != 0 }) {
		return
	}
	spans := g.observed(g.vlenb)
	agnostic := make([][]bool, len(spans))
	for i, s := range spans {
		agnostic[i] = make([]bool, s.lanes)
		for _, o := range group {
			for _, lane := range s.differences(o.answers[0][0], o.answers[1][0]) {
				if agnostic[i][lane] = true; hasZero {
					return
				}
			}
		}
	}
	for n, run := range runs {
		for _, o := range group {
			var difference string
			for _, answers := range o.answers {
				source, target := answers[0], answers[1+n]
				if signal := target[atSignal]; signal == illegalInstruction {
					run.Skipped = "qemu lacks an instruction"
				} else if signal != 0 {
					difference = fmt.Sprintf("the target gets signal %d", signal)
				} else if d := firstDifference(spans, agnostic, source, target); d != "" {
					difference = d
				}
			}
			if run.Skipped != "" || run.Difference != "" {
				break
			}
			if run.Compared++; difference != "" {
				run.Difference = fmt.Sprintf("%s at VLEN %d, with %s", difference, 8*g.vlenb, g.describe(o.request))
			}
		}
	}
}

func firstDifference(spans []span, agnostic [][]bool, source, target []byte) string {
	for i, s := range spans {
		for _, lane := range s.differences(source, target) {
			if !agnostic[i][lane] {
				return fmt.Sprintf("lane %d of %s is %#x, not %#x,", lane, s.name, s.lane(target, lane), s.lane(source, lane))
			}
		}
	}
	return ""
}

// differences lists the lanes in which two answers differ.
func (s span) differences(a, b []byte) (lanes []int) {
	if end := s.at + (s.lanes*s.bits+7)/8; bytes.Equal(a[s.at:end], b[s.at:end]) {
		return nil
	}
	for i := range s.lanes {
		if s.lane(a, i) != s.lane(b, i) {
			lanes = append(lanes, i)
		}
	}
	return lanes
}

func (g generator) describe(request []byte) string {
	text := fmt.Sprintf("$v0 = %#x", binary.LittleEndian.Uint64(request[atV:]))
	for i := range g.integers {
		text += fmt.Sprintf(", $x%d = %#x", 10+i, binary.LittleEndian.Uint64(request[atX+8*i:]))
	}
	return text
}
