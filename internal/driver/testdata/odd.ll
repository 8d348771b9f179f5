; Things that have no name or an odd one, and a table of labels that changes with its function.
module asm "nop"
module asm "nop"

%0 = type { i8, %1 }
%1 = type { i16 }
%"a #1 \22type" = type { i32 }

@0 = private constant [4 x i8] c"#0;\00"
@1 = global %0 zeroinitializer #0
@labels = internal constant [2 x ptr] [ptr blockaddress(@jump, %3), ptr blockaddress(@jump, %4)]

define internal i16 @2(ptr %p) {
  %q = getelementptr %0, ptr %p, i64 0, i32 1, i32 0
  %v = load i16, ptr %q
  %r = add i16 %v, 0
  ret i16 %r
}

define i16 @"a \5C; !dbg !0"(ptr byval(%"a #1 \22type") %p) {
  %r = call i16 @2(ptr @1) nounwind
  %c = load i8, ptr @0
  %w = zext i8 %c to i16
  %s = add i16 %r, %w
  ret i16 %s
}

define i8 @jump(i1 noundef %c) {
  %1 = add i8 1, 1
  %2 = zext i1 %c to i64
  %at = getelementptr ptr, ptr @labels, i64 %2
  %to = load ptr, ptr %at
  indirectbr ptr %to, [label %3, label %4]
3:
  ret i8 %1
4:
  ret i8 0
}

attributes #0 = { "key"="value" }
