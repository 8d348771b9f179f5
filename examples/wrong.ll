; Signed division rounds toward zero, but a shift rounds down.
define i32 @src(i32 %n) {
  %half = sdiv i32 %n, 2
  ret i32 %half
}

define i32 @tgt(i32 %n) {
  %half = ashr i32 %n, 1
  ret i32 %half
}
