package llvm

import "testing"

func TestMaskedAccesses(t *testing.T) {
	list := func(bodies ...string) []string { return bodies }
	const (
		second = "%q = getelementptr i16, ptr %p0, i64 1; "
		mask   = "<2 x i1> <i1 false, i1 true>"
		lane   = "%e = extractelement T %x, i32 1; "
		done   = "; add T %y, %z"
		both   = "%ps = getelementptr i16, ptr %p0, <2 x i64> <i64 1, i64 1>; "
	)
	checkFloatTwins(t, []floatTwins{
		{name: "load", typ: "<2 x i16>", src: "call T @llvm.masked.load(ptr align 2 %p0, " + mask + ", T %x)",
			proved: list(second+"%e = load i16, ptr %q; insertelement T %x, i16 %e, i32 1",
				"call T @llvm.masked.load(ptr %p0, i32 2, "+mask+", T %x)",
				both+"call T @llvm.masked.gather(<2 x ptr> align 2 %ps, "+mask+", T %x)"),
			refuted: list("%v = load T, ptr %p0, align 2; select "+mask+", T %v, T %x", "call T @llvm.masked.load(ptr align 4 %p0, "+mask+", T %x)")},
		{name: "store", typ: "<2 x i16>", src: "call void @llvm.masked.store(T %x, ptr align 2 %p0, " + mask + ")" + done,
			proved: list(second+lane+"store i16 %e, ptr %q"+done,
				both+"call void @llvm.masked.scatter(T %x, <2 x ptr> align 2 %ps, <2 x i1> <i1 true, i1 true>)"+done),
			refuted: list("store T %x, ptr %p0, align 2"+done, "add T %y, %z")},
	})
}
