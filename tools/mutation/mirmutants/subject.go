package mirmutants

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/mir"
)

// subject says how a source is called, and what its caller may look at.
// It is read afresh from the IR, because [mir.Signature] is under test too.
type subject struct {
	text            string
	integers        []*llvm.Param // in a0 and onwards
	vectorArguments [32]bool
	widths          []int // of the lanes that its types have
	memory          int   // bytes
	loops           bool
	vlens           []int
	results         []result
	returnsMask     bool
}

// result is a returned register.
type result struct {
	register string
	bank     byte // x, f or v
	number   int
	typ      *llvm.Type
	extended bool
}

var physical = regexp.MustCompile(`\$([xfv])(\d+)(?:m(\d))?`)

func newSubject(m *mir.Module, f *mir.Function) (*subject, error) {
	if m.IR == nil || m.IR.Func(f.Name) == nil {
		return nil, errors.New("no IR gives the function's type")
	}
	decl := m.IR.Func(f.Name)
	s := &subject{text: f.String(), loops: len(f.Blocks) > 1, vlens: vlens(decl)}
	for _, p := range decl.Params {
		if p.Typ.IsPointer() || p.Typ.IsInt() {
			s.integers = append(s.integers, p)
		}
		if p.Typ.IsPointer() {
			s.memory = memorySize
		}
		if bits := p.Typ.Scalar().Bits; p.Typ.IsVector() && bits >= 8 && bits <= 64 {
			s.widths = append(s.widths, bits)
		}
	}
	if s.widths == nil {
		s.widths = []int{8, 16, 32, 32, 64}
	}
	if len(s.integers) > 8 || strings.Contains(s.text, "@") {
		return nil, errors.New("the function uses globals, or arguments on the stack")
	}
	for _, r := range physical.FindAllStringSubmatch(regexp.MustCompile(`liveins: \$.*`).FindString(s.text), -1) {
		first, _ := strconv.Atoi(r[2])
		size, _ := strconv.Atoi(cmp.Or(r[3], "1"))
		for i := first; r[1] == "v" && i < min(first+size, len(s.vectorArguments)); i++ {
			s.vectorArguments[i] = true
		}
	}
	return s, s.findResults(decl)
}

// vlens returns up to three lengths that qemu has and the function allows.
func vlens(decl *llvm.Function) []int {
	all := []int{128, 256, 512, 1024}
	if a := decl.Attrs.Get(llvm.AttrVScaleRange); a != nil {
		most := a.Int
		if a.HasInt2 {
			most = a.Int2
		}
		all = slices.DeleteFunc(all, func(vlen int) bool { return uint64(vlen) < 64*a.Int || most > 0 && uint64(vlen) > 64*most })
	}
	if len(all) > 3 {
		return slices.Delete(all, 2, 3)
	}
	return all
}

func (s *subject) findResults(decl *llvm.Function) error {
	types := []*llvm.Type{decl.Sig.Elem}
	if t := decl.Sig.Elem; t.IsVoid() {
		return nil
	} else if t.IsAggregate() {
		types = t.Fields
	}
	registers := physical.FindAllStringSubmatch(regexp.MustCompile(`PseudoRET .*`).FindString(s.text), -1)
	if len(registers) != len(types) {
		return errors.New("the result is not one register for each value")
	}
	for i, t := range types {
		number, _ := strconv.Atoi(registers[i][2])
		if t.Scalar().Bits == 0 && !t.Scalar().IsPointer() {
			return errors.New("the result has a type with no lanes")
		}
		extended := decl.RetAttrs.Has(llvm.AttrSignExt) || decl.RetAttrs.Has(llvm.AttrZeroExt)
		s.results = append(s.results, result{registers[i][0], registers[i][1][0], number, t, extended})
		s.returnsMask = s.returnsMask || t.IsVector() && t.Elem.Bits == 1
	}
	return nil
}

// span is a run of lanes in an answer of the driver.
type span struct {
	name            string
	at, lanes, bits int
}

// observed returns what a caller may look at. fflags counts if no instruction disowns it.
func (s *subject) observed(vlenb int) []span {
	spans := []span{{"memory", atV + vectorRegisters*vlenb, s.memory, 8}}
	if !strings.Contains(s.text, "nofpexcept") {
		spans = append(spans, span{"fflags", atFCSR, 1, 5})
	}
	for _, r := range s.results {
		lanes, bits := max(int(r.typ.Len), 1), r.typ.Scalar().Bits
		if r.extended || r.typ.Scalar().IsPointer() {
			bits = 64
		}
		if r.typ.Scalable {
			lanes *= vlenb / 8
		}
		at := map[byte]int{'x': atX + 8*(r.number-10), 'f': atF + 8*(r.number-10), 'v': atV + vlenb*r.number}[r.bank]
		spans = append(spans, span{r.register, at, lanes, bits})
	}
	return spans
}

// lane returns lane i of the span in an answer.
func (s span) lane(answer []byte, i int) (v uint64) {
	first := i * s.bits
	for b := range (s.bits + 7) / 8 {
		v |= uint64(answer[s.at+first/8+b]) << (8 * b)
	}
	return v >> (first % 8) & (1<<s.bits - 1)
}
