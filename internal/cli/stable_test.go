package cli

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/assay-tv/assay/internal/report"
)

// keeps compares lines with a file of testdata/stable, which may only grow.
func keeps(t *testing.T, name string, lines []string) {
	t.Helper()
	data, err := os.ReadFile("../../testdata/stable/" + name)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.Split(strings.TrimSpace(string(data)), "\n")
	for _, line := range recorded {
		if !slices.Contains(lines, line) {
			t.Errorf("users rely on this, and it is gone or changed: %s", line)
		}
	}
	for _, line := range lines {
		if !slices.Contains(recorded, line) {
			t.Errorf("if this is meant to stay, add it to testdata/stable/%s: %s", name, line)
		}
	}
}

func TestFlagsAreStable(t *testing.T) {
	var lines []string
	for _, cmd := range Command().Commands() {
		lines = append(lines, cmd.Name())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			for _, form := range formsOf(f) {
				lines = append(lines, cmd.Name()+" "+form)
			}
		})
	}
	keeps(t, "flags.txt", lines)
}

// formsOf spells each way to write a flag.
func formsOf(f *pflag.Flag) []string {
	var forms []string
	for word := range strings.SplitSeq(f.Value.Type(), "|") {
		form := fmt.Sprintf("--%s %s", f.Name, word)
		if word == f.DefValue {
			form += " (default)"
		}
		forms = append(forms, form)
	}
	if f.Shorthand != "" {
		forms = append(forms, fmt.Sprintf("-%s is --%s", f.Shorthand, f.Name))
	}
	if f.NoOptDefVal != "" && f.Value.Type() != "bool" {
		forms = append(forms, fmt.Sprintf("--%s alone is %s", f.Name, f.NoOptDefVal))
	}
	return forms
}

func TestJSONFieldsAreStable(t *testing.T) {
	keeps(t, "json.txt", slices.Concat(
		fieldsOf("report", reflect.TypeFor[report.Report]()),
		fieldsOf("escape", reflect.TypeFor[report.Escapes]()),
		fieldsOf("run", reflect.TypeFor[runReport]()),
		fieldsOf("index", reflect.TypeFor[smtIndex]()),
	))
}

// fieldsOf lists the path and the kind of each scalar in a type's JSON form.
// A "?" follows a field that may be absent.
func fieldsOf(path string, typ reflect.Type) (lines []string) {
	if strings.HasSuffix(path, ".parts?[]") {
		return []string{path + " proof"}
	}
	switch typ.Kind() {
	case reflect.Pointer:
		return fieldsOf(path, typ.Elem())
	case reflect.Slice:
		return fieldsOf(path+"[]", typ.Elem())
	case reflect.Map:
		return fieldsOf(path+".*", typ.Elem())
	case reflect.Struct:
		for field := range typ.Fields() {
			name, _, optional := strings.Cut(field.Tag.Get("json"), ",omit")
			if !field.Anonymous {
				name = "." + name
			}
			if optional {
				name += "?"
			}
			lines = append(lines, fieldsOf(path+name, field.Type)...)
		}
		return lines
	}
	return []string{path + " " + typ.Kind().String()}
}
