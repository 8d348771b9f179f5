package solver

import (
	"math/big"
	"slices"
	"strings"

	"github.com/assay-tv/assay/smt"
)

// parseValues reads the reply to get-value: ((v0 #x2a) (v1 true) (v2 (- 3)) (v3 (_ bv1 8))).
func parseValues(reply string, leaves []*smt.Term) ([]smt.Value, error) {
	words := strings.FieldsFunc(reply, func(r rune) bool { return r == '(' || r == ')' || r == ' ' })
	values := make([]smt.Value, len(leaves))
	for i, leaf := range leaves {
		end := len(words)
		if i+1 < len(leaves) {
			end = slices.Index(words, smt.LeafName(i+1))
		}
		if end < 2 || words[0] != smt.LeafName(i) {
			return nil, unexpected(reply)
		}
		n, ok := parseNumber(words[1:end])
		if !ok {
			return nil, unexpected(reply)
		}
		values[i], words = smt.FromBig(leaf.Sort(), n), words[end:]
	}
	return values, nil
}

func parseNumber(words []string) (*big.Int, bool) {
	n, first := new(big.Int), words[0]
	switch {
	case len(words) == 3 && first == "_":
		return n.SetString(strings.TrimPrefix(words[1], "bv"), 10)
	case len(words) == 2 && first == "-":
		return n.SetString("-"+words[1], 10)
	case len(words) != 1:
		return nil, false
	case first == "true":
		return n.SetInt64(1), true
	case first == "false":
		return n, true
	case first[0] == '#':
		return n.SetString("0"+first[1:], 0)
	}
	return n.SetString(first, 10)
}
