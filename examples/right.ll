; Rounding up to a multiple of 8 by division, and then with a mask.
define i32 @src(i32 %n) {
  %sum = add i32 %n, 7
  %eighths = udiv i32 %sum, 8
  %rounded = mul i32 %eighths, 8
  ret i32 %rounded
}

define i32 @tgt(i32 %n) {
  %sum = add i32 %n, 7
  %rounded = and i32 %sum, -8
  ret i32 %rounded
}
