package smt

// bitRange returns the bits that an extract node takes.
func (n node) bitRange() (hi, lo int) { return int(n.aux) + n.sort.Width() - 1, int(n.aux) }

func sliceRules() []rule {
	return []rule{
		{"extract-extract", on(OpExtract), func(b *Builder, n node) *Term {
			if hi, lo := n.bitRange(); n.x.op == OpExtract {
				return b.Extract(n.x.args[0], hi+int(n.x.aux), lo+int(n.x.aux))
			}
			return nil
		}},
		{"extract-concat", on(OpExtract), func(b *Builder, n node) *Term {
			if n.x.op != OpConcat {
				return nil
			}
			hi, lo := n.bitRange()
			high, low := n.x.args[0], n.x.args[1]
			switch w := low.Width(); {
			case hi < w:
				return b.Extract(low, hi, lo)
			case lo >= w:
				return b.Extract(high, hi-w, lo-w)
			default:
				return b.Concat(b.Extract(high, hi-w, 0), b.Extract(low, w-1, lo))
			}
		}},
		{"extract-sign-extended", on(OpExtract), func(b *Builder, n node) *Term {
			if n.x.op != OpSExt {
				return nil
			}
			hi, lo := n.bitRange()
			top := n.x.args[0].Width() - 1
			return b.SExt(b.Extract(n.x.args[0], min(hi, top), min(lo, top)), n.sort.Width())
		}},
		{"extract-shifted", on(OpExtract), func(b *Builder, n node) *Term {
			if n.x.op != OpMul {
				return nil
			}
			hi, lo := n.bitRange()
			k, ok := n.x.args[1].value.log2()
			switch {
			case ok && lo >= k:
				return b.Extract(n.x.args[0], hi-k, lo-k)
			case ok && hi < k:
				return b.Zero(n.sort)
			}
			return nil
		}},
		{"extract-bitwise", on(OpExtract), func(b *Builder, n node) *Term {
			switch hi, lo := n.bitRange(); n.x.op {
			case OpNot:
				return b.Not(b.Extract(n.x.args[0], hi, lo))
			case OpAnd, OpOr, OpXor:
				return b.binary(n.x.op, n.sort, b.Extract(n.x.args[0], hi, lo), b.Extract(n.x.args[1], hi, lo))
			}
			return nil
		}},
		{"extract-choice", on(OpExtract), func(b *Builder, n node) *Term {
			sliceable := func(t *Term) bool { return t.IsConst() || t.op == OpConcat }
			if hi, lo := n.bitRange(); n.x.op == OpIte && (sliceable(n.x.args[1]) || sliceable(n.x.args[2])) {
				return b.Ite(n.x.args[0], b.Extract(n.x.args[1], hi, lo), b.Extract(n.x.args[2], hi, lo))
			}
			return nil
		}},
		{"truncate-arithmetic", on(OpExtract), func(b *Builder, n node) *Term {
			if hi, lo := n.bitRange(); lo == 0 && (n.x.op == OpAdd || n.x.op == OpSub || n.x.op == OpMul) {
				return b.binary(n.x.op, n.sort, b.Extract(n.x.args[0], hi, 0), b.Extract(n.x.args[1], hi, 0))
			}
			return nil
		}},
		{"concat-leans-right", on(OpConcat), func(b *Builder, n node) *Term {
			if n.x.op == OpConcat {
				return b.Concat(n.x.args[0], n.x.args[1], n.y)
			}
			return nil
		}},
		{"concat-constants", on(OpConcat), func(b *Builder, n node) *Term {
			if n.x.IsConst() && n.y.op == OpConcat && n.y.args[0].IsConst() {
				return b.Concat(b.Concat(n.x, n.y.args[0]), n.y.args[1])
			}
			return nil
		}},
		{"concat-neighbours", on(OpConcat), func(b *Builder, n node) *Term {
			if n.x.op != OpExtract {
				return nil
			}
			whole, lo := n.x.args[0], int(n.x.aux)
			hi := lo + n.x.Width() - 1
			below := func(t *Term) bool { return t.Width() <= lo && t == b.Extract(whole, lo-1, lo-t.Width()) }
			if below(n.y) {
				return b.Extract(whole, hi, lo-n.y.Width())
			}
			if n.y.op == OpConcat && below(n.y.args[0]) {
				return b.Concat(b.Extract(whole, hi, lo-n.y.args[0].Width()), n.y.args[1])
			}
			return nil
		}},
		{"concat-choices", on(OpConcat), func(b *Builder, n node) *Term {
			if x, y := n.x, n.y; x.op == OpIte && y.op == OpIte && x.args[0] == y.args[0] {
				return b.Ite(x.args[0], b.Concat(x.args[1], y.args[1]), b.Concat(x.args[2], y.args[2]))
			}
			return nil
		}},
		{"sign-extend-twice", on(OpSExt), func(b *Builder, n node) *Term {
			if n.x.op == OpSExt {
				return b.SExt(n.x.args[0], n.sort.Width())
			}
			return nil
		}},
		{"sign-extend-positive", on(OpSExt), func(b *Builder, n node) *Term {
			if w := n.x.Width(); n.x.unsignedWidth() < w || w <= 64 && n.x.known.zeros>>(w-1) == 1 {
				return b.ZExt(n.x, n.sort.Width())
			}
			return nil
		}},
	}
}
