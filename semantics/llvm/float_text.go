package llvm

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// glossFloat says in words or decimals what a scalar float is, if LLVM spells it in hexadecimal; else it returns "".
func (r *Run) glossFloat(m *smt.Model, v value, t *llvm.Type) string {
	if !t.IsFloat() || isDoubleDouble(t) || !strings.HasPrefix(r.show(m, v, t), "0x") {
		return ""
	}
	f, x := r.formatOf(t), r.b.Const(v[0].bits.Sort(), m.Eval(v[0].bits))
	if f == smt.Extended {
		x = r.b.Concat(r.b.Extract(x, 79, 64), r.b.Extract(x, 62, 0))
	}
	if n := f.Number(x.Value()); n != nil {
		return strings.ToLower(n.Text('g', -1))
	}
	text := "NaN"
	if r.b.FIsSignaling(f, x).IsTrue() {
		text = "signaling NaN"
	}
	if r.b.FSign(x).IsTrue() {
		text = "negative " + text
	}
	return text
}

// respellFloats rounds each of 3, 0.1, -inf and nan in a scalar or a vector to
// the type, and spells it as LLVM wants. It leaves LLVM's own hexadecimal alone.
func respellFloats(t *llvm.Type, text string) string {
	f, ok := map[llvm.TypeKind]smt.FloatFormat{llvm.TypeHalf: smt.Half, llvm.TypeBFloat: smt.BFloat,
		llvm.TypeFloat: smt.Single, llvm.TypeDouble: smt.Double}[t.Scalar().Kind]
	if !ok {
		return text
	}
	text = strings.TrimPrefix(strings.TrimSpace(text), t.String()+" ")
	return regexp.MustCompile(`[^<>(),\s]+`).ReplaceAllStringFunc(text, func(word string) string {
		v, err := strconv.ParseFloat(word, max(f.Width(), 32))
		if err != nil {
			return word
		}
		return (&llvm.Const{Kind: llvm.ConstFloat, Typ: t.Scalar(), Int: f.FromFloat64(v).Big()}).Ref()
	})
}
