/* Vector code: arguments and results in vector registers, masks, tails and loops. */
#include "subject.h"

static inline vint32m1_t drawn_vector(void) {
  size_t all = __riscv_vsetvlmax_e32m1();
  return __riscv_vle32_v_i32m1(bytes(4 * all), all);
}

static inline void mix_lanes(vint32m1_t v, size_t n) { __riscv_vse32((int32_t *)bytes(4 * n), v, n); }

static inline size_t drawn_length(void) { return below(__riscv_vsetvlmax_e32m1() + 1); }

SUBJECT vint32m1_t merged_sum(vbool32_t m, vint32m1_t a, vint32m1_t b, size_t n) { return __riscv_vmerge_tu(a, a, __riscv_vadd(a, b, n), m, n); }
CALLER(merged_sum) {
  size_t all = __riscv_vsetvlmax_e32m1();
  mix_lanes(merged_sum(__riscv_vmslt(drawn_vector(), 2, all), drawn_vector(), drawn_vector(), drawn_length()), all);
}

SUBJECT vbool32_t mask_result(vint32m1_t a, vint32m1_t b, int limit, size_t n) {
  vbool32_t less = __riscv_vmslt(a, b, n);
  return __riscv_vmsgt_mu(less, less, b, limit, n);
}
CALLER(mask_result) {
  size_t n = drawn_length();
  vbool32_t m = mask_result(drawn_vector(), drawn_vector(), bits(), n);
  mix_lanes(__riscv_vmerge(__riscv_vmv_v_x_i32m1(0, n), 1, m, n), n);
}

SUBJECT vint32m1x2_t tuple_result(vint32m1_t a, int b) {
  size_t all = __riscv_vsetvlmax_e32m1();
  return __riscv_vcreate_v_i32m1x2(__riscv_vxor(a, b, all), __riscv_vsra(a, 3, all));
}
CALLER(tuple_result) {
  vint32m1x2_t t = tuple_result(drawn_vector(), bits());
  mix_lanes(__riscv_vget_i32m1(t, 0), __riscv_vsetvlmax_e32m1());
  mix_lanes(__riscv_vget_i32m1(t, 1), __riscv_vsetvlmax_e32m1());
}

SUBJECT vint32m1_t across_a_call(vint32m1_t a, size_t n) {
  vint32m1_t doubled = __riscv_vadd(a, a, n);
  return __riscv_vxor(doubled, outside_int(n), n);
}
CALLER(across_a_call) {
  size_t n = drawn_length();
  mix_lanes(across_a_call(drawn_vector(), n), n);
}

SUBJECT void shorter_store(int32_t *out, vint32m1_t a, int b, size_t n) {
  size_t all = __riscv_vsetvlmax_e32m1();
  __riscv_vse32(out, __riscv_vmax(__riscv_vsub(__riscv_vsll(a, 2, all), b, all), a, all), n);
}
CALLER(shorter_store) {
  size_t n = drawn_length();
  shorter_store(bytes(4 * n), drawn_vector(), bits(), n);
}

SUBJECT void masked_copy(int32_t *out, const int32_t *in, vint32m1_t a, size_t n) {
  vbool32_t m = __riscv_vmsgt(a, 1, n);
  __riscv_vse32(m, out, __riscv_vrsub(m, __riscv_vle32_v_i32m1_m(m, in, n), 7, n), n);
}
CALLER(masked_copy) {
  size_t n = drawn_length();
  masked_copy(bytes(4 * n), bytes(4 * n), drawn_vector(), n);
}

SUBJECT void widened(int64_t *out, const int16_t *in, vint32m1_t a, size_t n) {
  __riscv_vse64(out, __riscv_vwadd_vv(__riscv_vsext_vf2(__riscv_vle16_v_i16mf2(in, n), n), a, n), n);
}
CALLER(widened) {
  size_t n = drawn_length();
  widened(bytes(8 * n), bytes(2 * n), drawn_vector(), n);
}

SUBJECT int reduced(vint32m1_t a, int start, size_t n) {
  vint32m1_t seed = __riscv_vmv_s_x_i32m1(start, 1);
  return __riscv_vmv_x(__riscv_vredmax_tu(seed, a, seed, n)) ^ __riscv_vcpop(__riscv_vmseq(a, 1, n), n);
}
CALLER(reduced) { mix((long)reduced(drawn_vector(), bits(), drawn_length())); }

SUBJECT vint32m1_t slid(vint32m1_t a, vint32m1_t b, int x, size_t n) { return __riscv_vslideup(__riscv_vslide1down(a, x, n), b, 2, n); }
CALLER(slid) {
  size_t n = drawn_length();
  mix_lanes(slid(drawn_vector(), drawn_vector(), bits(), n), n);
}

SUBJECT void swapped_channels(uint8_t *p, size_t n) {
  vuint8m1x2_t t = __riscv_vlseg2e8_v_u8m1x2(p, n);
  __riscv_vsseg2e8(p, __riscv_vcreate_v_u8m1x2(__riscv_vget_u8m1(t, 1), __riscv_vget_u8m1(t, 0)), n);
}
CALLER(swapped_channels) {
  long n = below(17);
  swapped_channels(bytes(2 * n), n);
}

typedef int32_t Four __attribute__((vector_size(16)));
SUBJECT Four fixed_length(Four a, Four b) { return __builtin_shufflevector(a ^ b, b >> 1, 0, 5, 2, 7); }
CALLER(fixed_length) {
  Four r = fixed_length(*(Four *)bytes(16), *(Four *)bytes(16));
  for (int i = 0; i < 4; i++) mix(r[i]);
}

SUBJECT void leaky(float *p, size_t n) {
  for (size_t vl; n; n -= vl, p += vl) {
    vl = __riscv_vsetvl_e32m2(n);
    vfloat32m2_t v = __riscv_vle32_v_f32m2(p, vl);
    __riscv_vse32(p, __riscv_vmerge(v, __riscv_vfmul(v, 0.125f, vl), __riscv_vmflt(v, 0.0f, vl), vl), vl);
  }
}
CALLER(leaky) {
  long n = below(70);
  leaky(floats(n), n);
}

SUBJECT void vectorized(unsigned *restrict out, const unsigned *restrict in, long n) {
  for (long i = 0; i < n; i++)
    if (in[i] > 2) out[i] = in[i] * 3;
}
CALLER(vectorized) {
  long n = below(70);
  vectorized(bytes(4 * n), bytes(4 * n), n);
}
