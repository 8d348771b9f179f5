/* Rounding modes and flags, which live in control registers. */
#include "subject.h"

SUBJECT void both_directions(float *low, float *high, const float *a, float b, size_t n) {
  vfloat32m1_t v = __riscv_vle32_v_f32m1(a, n);
  __riscv_vse32(low, __riscv_vfdiv(v, b, __RISCV_FRM_RDN, n), n);
  __riscv_vse32(high, __riscv_vfdiv(v, b, __RISCV_FRM_RUP, n), n);
}
CALLER(both_directions) {
  long n = below(5);
  both_directions(floats(n), floats(n), floats(n), real(), n);
}

SUBJECT void static_then_dynamic(float *out, const float *a, float b, size_t n) {
  vfloat32m1_t v = __riscv_vfmul(__riscv_vle32_v_f32m1(a, n), b, __RISCV_FRM_RTZ, n);
  __riscv_vse32(out, __riscv_vfadd(v, 0.1f, n), n);
}
CALLER(static_then_dynamic) {
  long n = below(5);
  set_rounding_mode(below(5));
  static_then_dynamic(floats(n), floats(n), real(), n);
}

SUBJECT void fixed_point(int8_t *out, const int16_t *a, size_t n) {
  vint16m2_t v = __riscv_vaadd(__riscv_vle16_v_i16m2(a, n), 231, __RISCV_VXRM_RNU, n);
  __riscv_vse8(out, __riscv_vnclip(v, 8, __RISCV_VXRM_RDN, n), n);
}
CALLER(fixed_point) {
  long n = below(17);
  fixed_point(bytes(n), bytes(2 * n), n);
}

SUBJECT void averages_around_a_call(uint8_t *p, size_t n) {
  __riscv_vse8(p, __riscv_vaaddu(__riscv_vle8_v_u8m1(p, n), 3, __RISCV_VXRM_RNU, n), n);
  outside(n);
  __riscv_vse8(p, __riscv_vaaddu(__riscv_vle8_v_u8m1(p, n), 8, __RISCV_VXRM_RNU, n), n);
}
CALLER(averages_around_a_call) {
  long n = below(17);
  averages_around_a_call(bytes(n), n);
}

#pragma STDC FENV_ACCESS ON

SUBJECT int mode_after_call(void) {
  int before = __builtin_flt_rounds();
  next_rounding_mode();
  return __builtin_flt_rounds() * 8 + before;
}
CALLER(mode_after_call) {
  set_rounding_mode(below(5));
  mix(mode_after_call());
}

SUBJECT double quotient_after_call(double a, double b) {
  double before = a / b;
  next_rounding_mode();
  return a / b - before;
}
CALLER(quotient_after_call) { mix_float(quotient_after_call(real(), real())); }

SUBJECT float raises_flags(float a, float b, long c) {
  float unused = a / b;
  (void)unused;
  return c ? a * b : a;
}
CALLER(raises_flags) {
  float a = real(), b = real();
  long c = below(2), flags;
  __asm__ volatile("fsflags zero" : : : "memory");
  float result = raises_flags(a, b, c);
  __asm__ volatile("frflags %0" : "=r"(flags) : : "memory");
  mix(flags), mix_float(result);
}
