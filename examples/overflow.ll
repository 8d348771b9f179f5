; x + 1 > limit is x >= limit, unless x + 1 wraps.
define i32 @src(i32 noundef %x, i32 noundef %limit) {
entry:
  %next = add i32 %x, 1
  %over = icmp sgt i32 %next, %limit
  br i1 %over, label %clamp, label %done
clamp:
  br label %done
done:
  %r = phi i32 [ %limit, %clamp ], [ %next, %entry ]
  ret i32 %r
}

define i32 @tgt(i32 noundef %x, i32 noundef %limit) {
entry:
  %next = add i32 %x, 1
  %over = icmp sge i32 %x, %limit
  br i1 %over, label %clamp, label %done
clamp:
  br label %done
done:
  %r = phi i32 [ %limit, %clamp ], [ %next, %entry ]
  ret i32 %r
}
