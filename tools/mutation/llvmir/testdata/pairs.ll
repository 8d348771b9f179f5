; Right pairs that are quick to prove, and leave room for changes that stay right.

declare void @note(i8)
declare i8 @peek(ptr) nounwind willreturn memory(argmem: read)

define i16 @src_scale(i16 noundef %x) {
  %r = mul nsw i16 %x, 8
  %low = and i16 %r, 7
  %s = add i16 %r, %low
  ret i16 %s
}
define i16 @tgt_scale(i16 noundef %x) {
  %r = shl i16 %x, 3
  %s = or i16 %r, 0
  ret i16 %s
}

define i8 @src_clamp(i8 noundef %x, i8 noundef %y) {
  %less = icmp slt i8 %x, %y
  %r = select i1 %less, i8 %x, i8 %y
  ret i8 %r
}
define i8 @tgt_clamp(i8 noundef %x, i8 noundef %y) {
  %least = call i8 @llvm.smin.i8(i8 %x, i8 %y)
  %same = icmp eq i8 %x, %y
  %r = select i1 %same, i8 %y, i8 %least
  ret i8 %r
}

define i32 @src_forward(ptr %p, i32 %x) {
  %next = getelementptr inbounds i32, ptr %p, i64 1
  store i32 1, ptr %p, align 4
  store i32 %x, ptr %next, align 4
  %r = load i32, ptr %p, align 4
  ret i32 %r
}
define i32 @tgt_forward(ptr %p, i32 %x) {
  %q = getelementptr i8, ptr %p, i64 4
  store i32 %x, ptr %q, align 4
  store i32 1, ptr %p, align 4
  ret i32 1
}

define i8 @src_calls(ptr %p, i8 noundef %x) {
  call void @note(i8 %x)
  %seven = add i8 3, 4
  call void @note(i8 %seven)
  call void @note(i8 %x)
  %a = call i8 @peek(ptr %p)
  %b = call i8 @peek(ptr %p)
  %r = and i8 %a, %b
  ret i8 %r
}
define i8 @tgt_calls(ptr %p, i8 noundef %x) {
  call void @note(i8 %x)
  call void @note(i8 7)
  call void @note(i8 %x)
  %a = call i8 @peek(ptr %p)
  %r = and i8 %a, %a
  ret i8 %r
}

define i8 @src_guard(i8 noundef %x, i8 noundef %y) {
entry:
  %zero = icmp eq i8 %y, 0
  br i1 %zero, label %done, label %divide
divide:
  %q = udiv i8 %x, %y
  br label %done
done:
  %r = phi i8 [ 0, %entry ], [ %q, %divide ]
  ret i8 %r
}
define i8 @tgt_guard(i8 noundef %x, i8 noundef %y) {
entry:
  %some = icmp ne i8 %y, 0
  br i1 %some, label %divide, label %done
divide:
  %q = udiv i8 %x, %y
  ret i8 %q
done:
  ret i8 0
}

define i8 @src_count(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i8 %i
}
define i8 @tgt_count(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %last = icmp uge i8 %next, %n
  br i1 %last, label %done, label %loop
done:
  ret i8 %i
}

define half @src_negate(half noundef %x, half noundef %y) {
  %minus = fneg half %y
  %r = fadd nnan half %x, %minus
  ret half %r
}
define half @tgt_negate(half noundef %x, half noundef %y) {
  %r = fsub half %x, %y
  ret half %r
}

define <2 x i8> @src_reverse(<2 x i8> %v) {
  %s = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  %r = add nsw <2 x i8> %s, <i8 1, i8 2>
  ret <2 x i8> %r
}
define <2 x i8> @tgt_reverse(<2 x i8> %v) {
  %s = add <2 x i8> %v, <i8 2, i8 1>
  %r = shufflevector <2 x i8> %s, <2 x i8> %s, <2 x i32> <i32 1, i32 0>
  ret <2 x i8> %r
}
