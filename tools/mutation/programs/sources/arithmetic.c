/* Integers, floats, bit-fields, vectors and atomics, on many pairs of arguments. */
#include "program.h"

struct Packed { unsigned low : 3; int middle : 9; unsigned high : 4; };
typedef unsigned Four __attribute__((vector_size(16)));
int divided(int a, int b), saturated(int a, int b), fields(int a, int b), rounded(int a, int b), lanes(int a, int b), exchanged(int a, int b);

#ifndef OUTSIDE
int divided(int a, int b) { return b > 0 ? a / 8 + (unsigned)a % 16 - (a > b) : (short)a * (signed char)b; }

int saturated(int a, int b) {
  int sum;
  return __builtin_add_overflow(a, b, &sum) ? (a < 0 ? -1 : 1) : sum >> (b & 7);
}

int fields(int a, int b) {
  struct Packed p = {a, b, 9};
  p.low += p.high;
  return p.low * 1000 + p.middle;
}

int rounded(int a, int b) {
  float x = (short)a * 0.5f;
  return x < b ? (int)-x : (int)__builtin_fabsf(x);
}

int lanes(int a, int b) {
  Four v = {a, b, 3, 4};
  v = __builtin_shufflevector(v + 1, v << 2, 5, 0, 7, 2);
  return v[0] ^ v[1] ^ v[a & 3];
}

int exchanged(int a, int b) {
  static unsigned cell;
  unsigned expected = a;
  __atomic_store_n(&cell, b, __ATOMIC_RELEASE);
  __atomic_compare_exchange_n(&cell, &expected, 77, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
  return __atomic_fetch_add(&cell, 3, __ATOMIC_RELAXED) + expected;
}
#else
int main(void) { EACH(a) EACH(b) mix(divided(a, b)), mix(saturated(a, b)), mix(fields(a, b)), mix(rounded(a, b)), mix(lanes(a, b)), mix(exchanged(a, b)); }
#endif
