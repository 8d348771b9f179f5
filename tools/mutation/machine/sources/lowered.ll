; Subjects that C cannot spell. lowered.c calls them, with the C types that are passed in the same way.
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "riscv64-unknown-linux-gnu"

@table = private constant [4 x i16] [i16 -3, i16 500, i16 7, i16 -900]

declare i64 @outside(i64)

; Without vector registers the result goes through a hidden pointer, which moves each argument on by one register.
define <4 x i64> @result_in_memory(i64 %a, i32 signext %b, i1 zeroext %c, ptr %p) #0 {
entry:
  %low = trunc i64 %a to i32
  br i1 %c, label %other, label %join
other:
  %loaded = load volatile i32, ptr %p
  br label %join
join:
  %chosen = phi i32 [ %low, %entry ], [ %loaded, %other ]
  %x = sext i32 %chosen to i64
  %y = sext i32 %b to i64
  %one = insertelement <4 x i64> zeroinitializer, i64 %x, i32 0
  %two = insertelement <4 x i64> %one, i64 %y, i32 2
  ret <4 x i64> %two
}

; The result takes two groups of eight vector registers.
define <vscale x 32 x i32> @split_result(i32 signext %a) #1 {
  %first = insertelement <vscale x 32 x i32> poison, i32 %a, i32 0
  %splat = shufflevector <vscale x 32 x i32> %first, <vscale x 32 x i32> poison, <vscale x 32 x i32> zeroinitializer
  %lanes = call <vscale x 32 x i32> @llvm.stepvector.nxv32i32()
  %sum = add <vscale x 32 x i32> %splat, %lanes
  ret <vscale x 32 x i32> %sum
}

; The upper halves of the arguments and of the result are junk.
define i32 @not_extended(i32 %a, i8 %b) #0 {
  %index = and i8 %b, 3
  %address = getelementptr [4 x i16], ptr @table, i64 0, i8 %index
  %entry = load i16, ptr %address
  %wide = sext i16 %entry to i32
  %less = icmp slt i32 %a, %wide
  %shifted = lshr i32 %a, 3
  %r = select i1 %less, i32 %shifted, i32 %wide
  ret i32 %r
}

; A frozen value may be anything, but it is the same on each use.
define i64 @frozen_branch(i64 %a, i64 %b) #0 {
entry:
  %any = freeze i64 poison
  %odd = icmp ult i64 %any, %a
  br i1 %odd, label %left, label %right
left:
  %l = call i64 @outside(i64 %b)
  %x = xor i64 %l, %a
  ret i64 %x
right:
  %r = call i64 @outside(i64 %b)
  %y = add i64 %r, %a
  %both = and i64 %r, %a
  %twice = shl i64 %both, 1
  %z = sub i64 %y, %twice
  ret i64 %z
}

; Half of the lanes come from an undefined vector, and are not stored.
define void @half_undefined(ptr %out, ptr %in) #1 {
  %v = load <4 x i16>, ptr %in, align 2
  %spread = shufflevector <4 x i16> %v, <4 x i16> poison, <8 x i32> <i32 0, i32 poison, i32 1, i32 poison, i32 2, i32 poison, i32 3, i32 poison>
  %sum = add <8 x i16> %spread, splat (i16 3)
  call void @llvm.masked.store.v8i16.p0(<8 x i16> %sum, ptr align 2 %out, <8 x i1> <i1 1, i1 0, i1 1, i1 0, i1 1, i1 0, i1 1, i1 0>)
  ret void
}

attributes #0 = { nounwind "target-features"="+m,+d" }
attributes #1 = { nounwind "target-features"="+m,+d,+v" }

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"target-abi", !"lp64d"}
