; Every instruction and top-level construct of LLVM 22.
source_filename = "everything.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm ".text"
module asm "\09nop"

%pair = type { i32, ptr }
%packed = type <{ i8, %later }>
%later = type { [2 x i16], <2 x float>, {} }
%"a name" = type opaque
%0 = type { i1 }
%lanes = type <4 x i32>

$shared = comdat any
$"other one" = comdat largest

@0 = private unnamed_addr constant [7 x i8] c"a\22b\\\FF\0A\00", align 1
@7 = internal global %0 { i1 true }
@shared = linkonce_odr dso_local global %pair { i32 -1, ptr @0 }, comdat, align 8
@"größe" = weak hidden local_unnamed_addr global i128 u0xFFFFFFFFFFFFFFFFF, section ".data.x", partition "p", comdat($"other one")
@outside = external dllimport global %"a name"
@maybe = extern_weak global i8, code_model "large", no_sanitize_address
@tls = thread_local(initialexec) addrspace(1) externally_initialized global i32 undef, !note !0 #2
@zeros = common global %packed zeroinitializer
@members = protected constant %packed <{ i8 200, %later { [2 x i16] [i16 1, i16 poison], <2 x float> splat (float 1.5), {} {} } }>
@floats = global { half, bfloat, float, float, double, x86_fp80, fp128, ppc_fp128 } { half 0.5, bfloat 0xR3F80, float 0x36A0000000000000, float 0x7FF4000000000000, double 1.0e-1, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000013FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000001 }
@offset = global i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @plain to i64), i64 ptrtoint (ptr @offset to i64)) to i32)
@inside = global ptr getelementptr inbounds inrange(-4, 8) (%pair, ptr @shared, i64 0, i32 1)
@far = global ptr addrspacecast (ptr addrspace(1) @tls to ptr)
@signed = global ptr ptrauth (ptr no_cfi @plain, i32 0, i64 12)
@targets = global [2 x ptr] [ptr blockaddress(@control, %left), ptr blockaddress(@control, %20)]
@same = alias %pair, ptr @shared
@field = internal alias i8, getelementptr (i8, ptr @shared, i64 4)
@chosen = ifunc void (), ptr @resolver

declare void @plain()
declare void @indirect_result(ptr sret(%pair))
declare !note !0 noundef i32 @printf(ptr noalias readonly captures(none), ...) #0
declare i32 @personality(...)
declare cc 11 void @numbered_convention(target("spirv.Image", float, 1, 0, 0, 0, 0, 0, 0))
declare noalias nonnull align 16 dereferenceable_or_null(8) ptr @allocate(i64 allocalign, i64, i64) allockind("alloc,zeroed") allocsize(1, 2) "alloc-family"="own"
declare range(i8 -3, 7) i8 @annotated(ptr dead_on_unwind writable initializes((0, 4), (8, 16)), ptr byval(%pair) align(8), ptr captures(address_is_null, ret: address, provenance), float nofpclass(nan ninf), i8 signext returned) memory(read, argmem: readwrite, errnomem: none) vscale_range(1, 16)

define internal ptr @resolver() align 32 gc "shadow-stack" prefix i32 1 prologue i8 -112 {
  ret ptr @plain
}

define fastcc i32 @integers(i32 %a, i32, i32 %"b c") unnamed_addr #1 section ".text.x" comdat($shared) {
  %2 = add nuw nsw i32 %a, %0
  %5 = sub nsw i32 %2, -7
  mul i32 %5, 4294967295
  %ud = udiv exact i32 %6, 3
  %sd = sdiv i32 %ud, %"b c"
  %ur = urem i32 %sd, s0xF0
  %sr = srem i32 %ur, 9 /* a comment inside a line */
  %l = shl nuw i32 %sr, 1
  %r = lshr exact i32 %l, 1
  %s = ashr i32 %r, 1
  %and = and i32 %s, 255
  %or = or disjoint i32 %and, 256
  %xor = xor i32 %or, ptrtoint (ptr @7 to i32)
  %c = icmp samesign ult i32 %xor, 10
  %t = trunc nuw nsw i32 %xor to i8
  %z = zext nneg i8 %t to i32
  %e = sext i1 %c to i32
  %pick = select i1 %c, i32 %z, i32 %e, !prof !1
  %frozen = freeze i32 %pick
  %max = call i32 @llvm.umax(i32 %frozen, i32 1)
  %sum = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %max, i32 1)
  %low = extractvalue { i32, i1 } %sum, 0, !note !0
  ret i32 %low
}

define double @reals(float %x, i32 %n) {
  %neg = fneg nnan float %x
  %a = fadd fast float %neg, -0.0
  %s = fsub nsz arcp float %a, 0x3FB99999A0000000
  %m = fmul reassoc contract afn float %s, %s
  %d = fdiv ninf float %m, 2.5e+3
  %r = frem float %d, 0xFFF0000000000000
  %c = fcmp nnan une float %r, zeroinitializer
  %h = fptrunc nsz float %r to half
  %u = fptoui half %h to i8
  %i = fptosi float %r to i32
  %fu = uitofp nneg i8 %u to double
  %fi = sitofp i32 %i to double
  %w = fpext float %x to double
  %pick = select nnan i1 %c, double %fu, double %w
  %root = tail call afn double @llvm.sqrt.f64(double %pick)
  ret double %root
}

define %lanes @vectors(%lanes %v, <vscale x 2 x i64> %s, ptr %p) {
  %e = extractelement <4 x i32> %v, i64 1
  %i = insertelement <4 x i32> <i32 1, i32 undef, i32 poison, i32 4>, i32 %e, i8 0
  %wide = shufflevector <4 x i32> %v, <4 x i32> %i, <2 x i32> <i32 7, i32 poison>
  %all = shufflevector <vscale x 2 x i64> %s, <vscale x 2 x i64> poison, <vscale x 2 x i32> zeroinitializer
  %bits = bitcast <2 x i32> %wide to i64
  %ps = getelementptr %pair, ptr %p, <2 x i32> %wide, <2 x i32> splat (i32 1)
  %null = icmp eq <2 x ptr> %ps, zeroinitializer
  %agg = insertvalue { i8, [2 x i64] } undef, i64 %bits, 1, 1
  ret <4 x i32> %i
}

define void @memory(ptr %p, i32 %n, ...) alignstack(16) {
  %slot = alloca %pair
  %many = alloca i8, i32 %n, align 16
  %away = alloca i8, align 1, addrspace(5)
  %args = alloca inalloca i32, !note !0
  %f = getelementptr inbounds nuw %pair, ptr %slot, i32 0, i32 1
  %g = getelementptr nusw i8, ptr %f, i64 -1, !note !0
  %v = load i32, ptr %p, !range !2, !noundef !{}
  %q = load atomic volatile ptr, ptr %f syncscope("singlethread") acquire, align 8
  store volatile i32 %v, ptr %q, align 2, !tbaa !3
  store atomic i32 1, ptr %p release, align 4
  fence syncscope("agent") seq_cst
  %old = cmpxchg weak volatile ptr %p, i32 0, i32 %v acq_rel monotonic
  %inc = atomicrmw volatile uinc_wrap ptr %p, i32 9 monotonic, align 8
  %fp = atomicrmw fmaximum ptr %p, float 1.0 seq_cst
  %int = ptrtoint ptr %p to i32
  %address = ptrtoaddr ptr %p to i64
  %back = inttoptr i64 %address to ptr
  %near = addrspacecast ptr addrspace(5) %away to ptr
  %next = va_arg ptr %p, double
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %p, ptr %q, i64 4, i1 false)
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 4), "nonnull"(ptr %q) ]
  %count = notail call i32 (ptr, ...) @printf(ptr nonnull @0, i32 %v) nounwind #0
  %out = call i32 asm sideeffect alignstack inteldialect "mov $0, $1", "=r,r"(i32 %v)
  musttail call void (ptr, i32, ...) @memory(ptr %p, i32 %n, ...)
  ret void
}

define i8 @control(i8 %x, i1 %c, ptr %to) {
entry:
  switch i8 %x, label %left [
    i8 0, label %20
    i8 -1, label %20
  ]
left:
  %i = phi i8 [ 0, %entry ], [ %next, %left ], [ 1, %20 ]
  %next = add i8 %i, 1
  br i1 %c, label %left, label %"the end", !llvm.loop !6
20:
  %twice = phi i8 [ 3, %entry ], [ 3, %entry ]
  indirectbr ptr %to, [label %left, label %21]
  callbr void asm "", "!i"() to label %"the end" [label %dead]
dead:
  unreachable
"the end":
  ret i8 %x
}

define i32 @unwinding() personality ptr @personality {
  %r = invoke i32 (ptr, ...) @printf(ptr @0) [ "deopt"() ] to label %ok unwind label %pad
ok:
  br label %done
done:
  ret i32 %r
pad:
  %e = landingpad { ptr, i32 } cleanup catch ptr null filter [1 x ptr] [ptr @shared]
  resume { ptr, i32 } %e
}

define void @funclets() personality ptr @personality {
  invoke void @plain() to label %done unwind label %tidy
tidy:
  %c = cleanuppad within none []
  cleanupret from %c unwind label %dispatch
dispatch:
  %s = catchswitch within none [label %handler] unwind label %last
handler:
  %h = catchpad within %s [ptr null, i32 64]
  call void @plain() [ "funclet"(token %h) ]
  catchret from %h to label %done
last:
  %l = cleanuppad within none []
  cleanupret from %l unwind to caller
done:
  ret void
}

define i32 @debugged(i32 %x) !dbg !12 {
    #dbg_value(!DIArgList(i32 %x, i32 %y), !13, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !14)
  %y = add i32 %x, 0, !dbg !14
    #dbg_value(i32 %y, !13, !DIExpression(), !14)
    #dbg_label(!15, !14)
  %z = mul i32 %y, %x
  ret i32 %z, !dbg !DILocation(line: 3, scope: !12)
  uselistorder i32 %x, { 1, 0 }
}

attributes #0 = { nofree "no-value" }
attributes #1 = { nounwind uwtable(sync) alignstack=8 memory(none) "frame-pointer"="all" }
attributes #2 = { "bss-section"="b" }

!llvm.module.flags = !{!8}
!llvm.dbg.cu = !{!10}
!odd\20name = !{!0, !7}

!0 = !{!"text\0A", null, ptr @shared, !{i8 1}}
!1 = !{!"branch_weights", i32 1, i32 9}
!2 = !{i32 0, i32 10, i32 20, i32 30}
!3 = !{!4, !4, i64 0}
!4 = !{!"int", !5, i64 0}
!5 = !{!"root"}
!6 = distinct !{!6, !{!"llvm.loop.mustprogress"}}
!7 = !GenericDINode(tag: DW_TAG_entry_point, header: "h", operands: {!5, null})
!8 = !{i32 2, !"Debug Info Version", i32 3}
!10 = distinct !DICompileUnit(language: DW_LANG_C11, file: !11, emissionKind: FullDebug)
!11 = !DIFile(filename: "everything.c", directory: "/ü")
!12 = distinct !DISubprogram(name: "debugged", file: !11, type: !DISubroutineType(types: !{}), flags: DIFlagPrototyped | DIFlagArtificial, spFlags: DISPFlagDefinition, unit: !10)
!13 = !DILocalVariable(name: "v", scope: !12, type: !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed))
!14 = !DILocation(line: 2, column: 1, scope: !12)
!15 = !DILabel(scope: !12, name: "out", file: !11, line: 2)
