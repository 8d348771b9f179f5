package llvm

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// GlossFloat says in words or decimals what a scalar float is, if LLVM spells it in hexadecimal; else it returns "".
func (r *Run) GlossFloat(m *smt.Model, v Value, t *llvm.Type) string {
	if !t.IsFloat() || isDoubleDouble(t) || !strings.HasPrefix(r.Show(m, v, t), "0x") {
		return ""
	}
	f, x := r.formatOf(t), r.B.Const(v[0].Bits.Sort(), m.Eval(v[0].Bits))
	if f == smt.Extended {
		x = r.B.Concat(r.B.Extract(x, 79, 64), r.B.Extract(x, 62, 0))
	}
	if n := f.Number(x.Value()); n != nil {
		return strings.ToLower(n.Text('g', -1))
	}
	text := "NaN"
	if r.B.FIsSignaling(f, x).IsTrue() {
		text = "signaling NaN"
	}
	if r.B.FSign(x).IsTrue() {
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
