package report_test

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/report"
)

type schema struct {
	Ref                     string `json:"$ref"`
	Items                   *schema
	Properties, Definitions map[string]*schema
}

func TestTheSchemaNamesEveryField(t *testing.T) {
	var root schema
	data, err := os.ReadFile("../../docs/report.schema.json")
	if err != nil || json.Unmarshal(data, &root) != nil {
		t.Fatal("cannot read the schema", err)
	}
	var compare func(path string, typ reflect.Type, s *schema)
	compare = func(path string, typ reflect.Type, s *schema) {
		switch {
		case s == nil:
			t.Errorf("docs/report.schema.json lacks %s", path)
		case s.Ref != "" && strings.HasSuffix(path, ".parts"): // a proof holds proofs
		case s.Ref != "":
			compare(path, typ, root.Definitions[strings.TrimPrefix(s.Ref, "#/definitions/")])
		case typ.Kind() == reflect.Pointer:
			compare(path, typ.Elem(), s)
		case typ.Kind() == reflect.Slice:
			compare(path, typ.Elem(), s.Items)
		case typ.Kind() == reflect.Struct:
			for _, field := range reflect.VisibleFields(typ) {
				if field.Anonymous {
					continue
				}
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				compare(path+"."+name, field.Type, s.Properties[name])
			}
		}
	}
	compare("report", reflect.TypeFor[report.Report](), &root)
}
