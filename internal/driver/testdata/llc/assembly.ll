define i64 @f(ptr %p, i32 signext %a) {
  %t = call i64 asm sideeffect "rdcycle $0; nop", "=r"()
  %u = call i64 asm "addi $0, $0, 1", "=r,0,~{x5}"(i64 %t)
  call void asm sideeffect "", "*m,~{memory}"(ptr elementtype(i32) %p)
  %x = xor i32 %a, 5
  %s = sext i32 %x to i64
  %r = add i64 %s, %u
  store <vscale x 2 x i32> zeroinitializer, ptr %p
  ret i64 %r
}
