// Package symbols finds the part of an LLVM module that a function, or a change to the module, depends on.
// It goes by printed text, and so misses no reference, whatever constant holds
// it. A false one, such as an "@" in a string, does no harm.
package symbols

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

// Index knows what each symbol of a module is, and which others it names.
type Index struct {
	common  symbol // the layout, the types and the metadata
	symbols map[string]symbol
	// outline stands for the names of the globals and declarations, and whole for every symbol.
	outline, whole [sha256.Size]byte
	takesLabels    bool // some symbol holds the address of a block
}

type symbol struct {
	digest [sha256.Size]byte
	names  []string
	// confined says that the module shows all its uses, so that a proof may rest on them.
	confined bool
	unnamed  llvm.UnnamedAddr
}

// NewIndex indexes m, which must not change afterwards.
func NewIndex(m *llvm.Module) *Index {
	x := &Index{symbols: map[string]symbol{}}
	var outline, whole []byte
	describe := func(text string, confined bool, unnamed llvm.UnnamedAddr) symbol {
		s := symbol{sha256.Sum256([]byte(text)), references(text, '@'), confined, unnamed}
		whole, x.takesLabels = append(whole, s.digest[:]...), x.takesLabels || strings.Contains(text, "blockaddress(")
		return s
	}
	rest := *m
	rest.SourceFilename, rest.Globals, rest.Funcs = "", nil, nil
	x.common = describe(rest.String(), false, llvm.AddrSignificant)
	for _, g := range m.Globals {
		x.symbols[g.Ref()], outline = describe(g.String(), g.Linkage.IsLocal() && !g.Constant, g.UnnamedAddr), append(outline, g.Ref()...)
	}
	for _, f := range m.Funcs {
		if x.symbols[f.Ref()] = describe(f.String(), f.Linkage.IsLocal(), f.UnnamedAddr); f.IsDeclaration() && !f.IsIntrinsic() {
			outline = append(outline, f.Ref()...)
		}
	}
	x.outline, x.whole = sha256.Sum256(outline), sha256.Sum256(whole)
	return x
}

// references returns each word of printed IR that starts with a sigil, once.
func references(text string, sigil byte) []string {
	var refs []string
	for {
		at := strings.IndexByte(text, sigil)
		if at < 0 {
			slices.Sort(refs)
			return slices.Compact(refs)
		}
		text = text[at:]
		end := strings.IndexAny(text, " ,*()[]{}<>\n")
		if strings.HasPrefix(text[1:], `"`) {
			end = strings.IndexByte(text[2:], '"') + 3
		} else if end < 0 {
			end = len(text)
		}
		refs, text = append(refs, text[:end]), text[1:]
	}
}

// reached lists the symbols that some lead to in any of the modules, directly or not, themselves first.
func reached(modules []*Index, refs ...string) []string {
	var found []string
	seen := map[string]bool{}
	queue := slices.Clone(refs)
	for _, x := range modules {
		queue = append(queue, x.common.names...)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if ref := queue[0]; !seen[ref] {
			seen[ref], found = true, append(found, ref)
			for _, x := range modules {
				queue = append(queue, x.symbols[ref].names...)
			}
		}
	}
	return found
}

// Digest stands for two functions and all that a verdict on them depends on.
// What either refers to counts in both modules, since a proof compares the two.
func Digest(source, target *Index, f, g *llvm.Function) string {
	modules := []*Index{source, target}
	refs, h := reached(modules, f.Ref(), g.Ref()), sha256.New()
	confined := slices.ContainsFunc(refs, func(ref string) bool {
		// Whether an address may become insignificant depends on every initialiser.
		ours, theirs := source.symbols[ref], target.symbols[ref]
		return ours.confined || theirs.confined || ours.unnamed != theirs.unnamed
	})
	for _, x := range modules {
		h.Write(x.common.digest[:])
		h.Write(x.outline[:])
		if confined || x.takesLabels {
			h.Write(x.whole[:])
		}
		for _, ref := range refs {
			digest := x.symbols[ref].digest
			h.Write(digest[:])
		}
	}
	return string(h.Sum(nil))
}
