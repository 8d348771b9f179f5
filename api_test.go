package assay_test

import (
	"fmt"
	"go/types"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const modulePath = "github.com/assay-tv/assay"

// stableElsewhere lists the names outside the root that its callers have to
// write: to find a pass, and to take an error or a note apart.
var stableElsewhere = map[string][]string{
	"ir":         {"Diagnostic"},
	"transforms": {"All", "Lookup", "Pass"},
}

// unstable lists what the root's types export only for assay's own use. It is not recorded.
// The name of a type stands for its representation, and leaves its methods stable.
var unstable = []string{
	"Step", "Component",
	"Pass.LLVM", "Pass.SIL", "Pass.MIR", "Pass.Rules", "Pass.Infers",
	"Finding.Suspect", "Result.Cause", "Result.Proof",
}

// TestGoAPIIsStable compares the API with testdata/stable/api.txt, which may only grow.
func TestGoAPIIsStable(t *testing.T) {
	data, err := os.ReadFile("testdata/stable/api.txt")
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.Split(strings.TrimSpace(string(data)), "\n")
	if !slices.IsSorted(recorded) {
		t.Error("testdata/stable/api.txt is out of order: sort it with LC_ALL=C")
	}
	present := describeAPI(t)
	for _, line := range recorded {
		if !slices.Contains(present, line) {
			t.Errorf("users rely on this, and it is gone or changed: %s", line)
		}
	}
	for _, line := range present {
		if !slices.Contains(recorded, line) {
			t.Errorf("if this is meant to stay, add it to testdata/stable/api.txt: %s", line)
		}
	}
}

// describeAPI returns a line for each stable name, field and method, in the style of Go's api/*.txt.
func describeAPI(t *testing.T) []string {
	// The sources are parsed in this process, so that go test sees which files its cached result depends on.
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax}, modulePath)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("cannot load the root package:", err)
	}
	root := loaded[0].Types.Scope()
	w := &apiWriter{t: t, pkg: "assay", rootNames: map[*types.Named]string{}}
	for _, name := range root.Names() {
		if object, ok := root.Lookup(name).(*types.TypeName); ok && object.Exported() {
			if named, ok := types.Unalias(object.Type()).(*types.Named); ok {
				w.rootNames[named] = name
			}
		}
	}
	for _, name := range root.Names() {
		if object := root.Lookup(name); object.Exported() {
			w.object(object)
		}
	}
	for pkg := range packages.Postorder(loaded) {
		w.pkg = strings.TrimPrefix(pkg.PkgPath, modulePath+"/")
		for _, name := range stableElsewhere[w.pkg] {
			if object := pkg.Types.Scope().Lookup(name); object != nil {
				w.object(object)
			}
		}
	}
	slices.Sort(w.lines)
	return w.lines
}

// apiWriter spells each of our types by its name in the root, so that no line
// says which package defines a type, or what it is called there.
type apiWriter struct {
	t         *testing.T
	rootNames map[*types.Named]string
	pkg       string // the package that is being described
	lines     []string
}

func (w *apiWriter) add(format string, args ...any) {
	w.lines = append(w.lines, "pkg "+w.pkg+", "+fmt.Sprintf(format, args...))
}

func (w *apiWriter) object(object types.Object) {
	name, typ := object.Name(), object.Type()
	switch object := object.(type) {
	case *types.Const:
		w.add("const %s %s = %s", name, w.spell(typ), object.Val().ExactString())
	case *types.Var:
		w.add("var %s %s", name, w.spell(typ))
	case *types.Func:
		w.add("func %s%s", name, w.signature(object.Signature()))
	case *types.TypeName:
		if w.pkg != "assay" {
			w.add("type %s = %s", name, w.spell(typ))
			return
		}
		w.representation(name, typ)
		w.methods(name, typ)
	}
}

func (w *apiWriter) representation(name string, typ types.Type) {
	_, isStruct := typ.Underlying().(*types.Struct)
	switch {
	case slices.Contains(unstable, name):
		w.add("type %s", name)
	case isStruct:
		w.add("type %s struct", name)
		w.fields(name, typ, typ)
	default:
		w.add("type %s %s", name, w.spell(typ.Underlying()))
	}
	if types.Comparable(typ) {
		w.add("type %s is comparable", name)
	}
}

// fields describes the fields that outer has from part, which is outer itself or a struct that it embeds.
// A promoted field reads like any other, so it may move between the two.
func (w *apiWriter) fields(name string, outer, part types.Type) {
	if pointer, ok := part.Underlying().(*types.Pointer); ok {
		part = pointer.Elem()
	}
	structure, ok := part.Underlying().(*types.Struct)
	if !ok {
		return
	}
	for field := range structure.Fields() {
		if field.Embedded() {
			w.fields(name, outer, field.Type())
		}
		selected, _, _ := types.LookupFieldOrMethod(outer, false, nil, field.Name())
		if selected != field || !w.isStable(name, field) {
			continue
		}
		if field.Embedded() {
			w.add("type %s struct, embedded %s", name, field.Name())
		} else {
			w.add("type %s struct, %s %s", name, field.Name(), w.spell(field.Type()))
		}
	}
}

// methods describes the methods of a type, promoted ones included.
func (w *apiWriter) methods(name string, typ types.Type) {
	ofValue := types.NewMethodSet(typ)
	for selection := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		method := selection.Obj().(*types.Func)
		if !w.isStable(name, method) {
			continue
		}
		receiver := name
		if ofValue.Lookup(nil, method.Name()) == nil {
			receiver = "*" + name
		}
		w.add("method (%s) %s%s", receiver, method.Name(), w.signature(method.Signature()))
	}
}

func (w *apiWriter) isStable(typeName string, member types.Object) bool {
	return member.Exported() && !slices.Contains(unstable, typeName+"."+member.Name())
}

// spell writes a type without the names of parameters.
func (w *apiWriter) spell(typ types.Type) string {
	switch typ := types.Unalias(typ).(type) {
	case *types.Basic:
		return strings.Replace(typ.Name(), "untyped ", "ideal-", 1)
	case *types.Pointer:
		return "*" + w.spell(typ.Elem())
	case *types.Slice:
		return "[]" + w.spell(typ.Elem())
	case *types.Map:
		return "map[" + w.spell(typ.Key()) + "]" + w.spell(typ.Elem())
	case *types.Interface:
		if typ.Empty() {
			return "any"
		}
	case *types.Signature:
		return "func" + w.signature(typ)
	case *types.Named:
		return w.named(typ)
	}
	w.t.Errorf("the API uses %s, a kind of type that this test cannot spell yet", typ)
	return typ.String()
}

func (w *apiWriter) named(typ *types.Named) string {
	if name, ok := w.rootNames[typ]; ok {
		if w.pkg != "assay" {
			return "assay." + name
		}
		return name
	}
	name := typ.Obj().Name()
	if pkg := typ.Obj().Pkg(); pkg != nil {
		name = pkg.Name() + "." + name
		if strings.HasPrefix(pkg.Path(), modulePath) {
			w.t.Errorf("the API hands out %s: name it in aliases.go, or list the field or method that has it as unstable", name)
		}
	}
	var arguments []string
	for argument := range typ.TypeArgs().Types() {
		arguments = append(arguments, w.spell(argument))
	}
	if len(arguments) > 0 {
		name += "[" + strings.Join(arguments, ", ") + "]"
	}
	return name
}

func (w *apiWriter) signature(s *types.Signature) string {
	parameters, results := w.tuple(s.Params()), w.tuple(s.Results())
	if s.Variadic() {
		last := len(parameters) - 1
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	text := "(" + strings.Join(parameters, ", ") + ")"
	switch len(results) {
	case 0:
		return text
	case 1:
		return text + " " + results[0]
	}
	return text + " (" + strings.Join(results, ", ") + ")"
}

func (w *apiWriter) tuple(tuple *types.Tuple) (spelled []string) {
	for v := range tuple.Variables() {
		spelled = append(spelled, w.spell(v.Type()))
	}
	return spelled
}
