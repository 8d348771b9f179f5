package assay_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers is the table in docs/design.md: what the packages of each folder may
// import of ours. A name that ends in a slash stands for a folder and all below
// it, and "." for the root. The first row that fits a package counts. Any package may import internal/lists.
var layers = []struct{ packages, imports string }{
	{"smt/", "smt/"},
	{"ir/", "ir/ internal/text"},
	{"internal/text", ""},
	{"internal/lists", ""},
	{"semantics", "ir smt"},
	{"semantics/llvm/", "ir/ smt semantics semantics/memory semantics/escape semantics/llvm/"},
	{"semantics/memory", "smt"},
	{"semantics/lanes", "smt"},
	{"semantics/", "ir/ smt/ semantics/ proofs/goal"},
	{"internal/mirgen", "ir/"},
	{"rvv/", "ir/ smt semantics semantics/lanes rvv/"},
	{"proofs/pairs/mir", "ir/ smt semantics semantics/lanes rvv proofs/goal proofs/product"},
	{"proofs/pairs/llvm/", "ir/ smt/ semantics/ proofs/goal proofs/product proofs/pairs/llvm/"},
	{"proofs/product", ""},
	{"proofs/", "smt/ semantics proofs/"},
	{"transforms", "ir/ semantics/escape proofs transforms/"},
	{"transforms/internal/infercaptures", "ir/ smt/budget semantics/ proofs proofs/pairs/llvm transforms/"},
	{"transforms/", "ir/ transforms/ internal/mirgen"},
	{".", "ir/ smt/ semantics/ rvv proofs/ transforms internal/cache internal/parallel internal/symbols"},
	{"internal/", ". ir/ smt/ semantics/ rvv proofs/ transforms/ internal/"},
	{"cmd/", "internal/cli"},
	{"tools/", ". ir/ semantics rvv proofs transforms internal/ tools/"},
}

func fits(pkg, pattern string) bool {
	return pkg == pattern || strings.HasSuffix(pattern, "/") && strings.HasPrefix(pkg+"/", pattern)
}

func mayImport(pkg, imported string) bool {
	if imported == "internal/lists" {
		return true
	}
	for _, layer := range layers {
		if fits(pkg, layer.packages) {
			return slices.ContainsFunc(strings.Fields(layer.imports), func(pattern string) bool { return fits(imported, pattern) })
		}
	}
	return false
}

func TestPackagesKeepToTheirLayer(t *testing.T) {
	checked := 0
	err := filepath.WalkDir(".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if rest, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), modulePath); ours {
				checked++
				if !mayImport(filepath.ToSlash(filepath.Dir(name)), path.Clean("."+rest)) {
					t.Errorf("%s imports %s", name, spec.Path.Value)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}

func TestTheLayersKeepTheCheckerApart(t *testing.T) {
	for _, c := range [][2]string{
		{"proofs", "ir"}, {"proofs", "semantics/llvm"}, {"semantics", "ir/llvm"}, {"smt", "ir"}, {"ir/sil", "smt"},
		{"semantics/llvm", "proofs/goal"}, {"semantics/llvm", "proofs/pairs/llvm"}, {"semantics/memory", "ir/llvm"},
		{"semantics/arc", "transforms/internal/rc"}, {"rvv", "transforms/rule"}, {"rvv", "proofs/goal"}, {"ir/mir/pseudo", "transforms"},
		{"transforms/internal/arcopt", "semantics/arc"}, {"transforms/internal/foldmasks", "rvv"}, {"unlisted", "ir"},
	} {
		if mayImport(c[0], c[1]) {
			t.Errorf("%s may import %s", c[0], c[1])
		}
	}
}
