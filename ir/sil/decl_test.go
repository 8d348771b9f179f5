package sil_test

import (
	"testing"

	"github.com/assay-tv/assay/ir/sil"
)

func TestPropertiesThatStartWithADollarSign(t *testing.T) {
	f := parse(t, `
class C {
  @_hasStorage final var $__lazy_storage_$_n: Int? { get set }
  var $wrapped: [Int] { get }
  @_hasStorage var last: C { get set }
}
sil @f : $@convention(thin) (@guaranteed C) -> () {
bb0(%0 : $C):
  %1 = ref_element_addr %0, #C.$__lazy_storage_$_n
  unreachable
}`).Function("f")
	if got := f.TypeOf(f.Blocks[0].Instrs[0].Results[0]).String(); got != "*Optional<Int>" {
		t.Errorf("the lazy storage has type %s", got)
	}
	if fields := f.Layout(f.TypeOf(f.Blocks[0].Args[0])).Fields; len(fields) != 2 || fields[1].Name != "last" {
		t.Errorf("the stored properties are %+v", fields)
	}
}

func TestANameWithTwoDeclarationsHasNoLayout(t *testing.T) {
	f := parse(t, `
class C {}
private struct Hidden { var c: C }
private struct Hidden { var n: Int }
sil @f : $@convention(thin) (@guaranteed Hidden) -> ()`).Function("f")
	if got := f.Triviality(f.Signature().Params[0].Type); got != sil.MaybeTrivial {
		t.Errorf("triviality %d", got)
	}
}

func TestLoweringKeepsWhatTrivialMarksReveal(t *testing.T) {
	m := parse(t, `
sil [ossa] @before : $@convention(thin) (@convention(thin) () -> Unknown, @inout Unknown, @inout Optional<Other>) -> () {
bb0(%0 : $@convention(thin) () -> Unknown, %1 : $*Unknown, %2 : $*Optional<Other>):
  %3 = apply %0() : $@convention(thin) () -> Unknown
  store %3 to [trivial] %1
  %5 = enum $Optional<Other>, #Optional.none!enumelt
  store %5 to [trivial] %2
  unreachable
}
sil @after : $@convention(thin) (Unknown, Optional<Other>) -> ()`)
	after := m.Function("after")
	informed, params := after.WithLayoutsOf(m.Function("before")), after.Signature().Params
	if after.IsTrivial(params[0].Type) || !informed.IsTrivial(params[0].Type) {
		t.Error("only the earlier version shows that the result of the call is trivial")
	}
	if informed.IsTrivial(params[1].Type) {
		t.Error("a case with no payload says nothing about its enum")
	}
}
