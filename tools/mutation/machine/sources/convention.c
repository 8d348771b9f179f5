/* The calling convention: extended integers, floats, structs, the stack, and calls. */
#include "subject.h"

SUBJECT int narrow_arguments(int a, unsigned b, short c, unsigned char d) { return (a + c) * d + (b >> 3); }
CALLER(narrow_arguments) { mix((long)narrow_arguments((int)bits() / 1024, bits(), bits(), bits())); }

SUBJECT unsigned char narrow_result(long a, signed char b) { return (a >> 2) + b; }
CALLER(narrow_result) { mix(narrow_result(bits(), bits())); }

SUBJECT _Bool in_range(unsigned a, unsigned b, long c) { return a - b < 100 || c < (int)a; }
CALLER(in_range) { mix(in_range(bits(), bits(), bits())); }

SUBJECT long selected_extension(int a, int b, long c, volatile int *p) { return (c & 1 ? a : *p) ^ b; }
CALLER(selected_extension) { mix(selected_extension(bits(), bits(), bits(), bytes(4))); }

typedef struct { long first, second, third; } Triple;
SUBJECT Triple hidden_result(long a, int b, unsigned c) { return (Triple){(int)a, b ^ 5, (int)(c + a)}; }
CALLER(hidden_result) {
  Triple t = hidden_result(bits(), bits(), bits());
  mix(t.first), mix(t.second), mix(t.third);
}

typedef struct { float real; int whole; } Mixed;
SUBJECT Mixed mixed_struct(Mixed m, double scale) { return (Mixed){m.real * scale, m.whole >> 1}; }
CALLER(mixed_struct) {
  Mixed m = mixed_struct((Mixed){real(), bits()}, real());
  mix_float(m.real), mix(m.whole);
}

SUBJECT unsigned __int128 register_pair(int a, unsigned __int128 b, unsigned long c) { return b * c + a; }
CALLER(register_pair) {
  unsigned __int128 r = register_pair(bits(), (unsigned __int128)bits() << 64 | bits(), bits());
  mix(r), mix(r >> 64);
}

SUBJECT long on_the_stack(long a, long b, long c, long d, long e, long f, long g, int h, int i, long j) { return (a ^ g) + (h & i) + (int)j; }
CALLER(on_the_stack) { mix(on_the_stack(bits() / 4 % 1000, 1, 2, 3, 4, 5, below(99), bits(), bits(), bits())); }

SUBJECT _Float16 half_result(unsigned short a, unsigned short b) {
  union { unsigned short bits; _Float16 half; } both = {a ^ b};
  return both.half;
}
CALLER(half_result) { mix_float(half_result(bits(), bits())); }

SUBJECT double scalar_floats(float a, double b, int c) { return a < b ? a * b + c : __builtin_fabs(b) - a; }
CALLER(scalar_floats) { mix_float(scalar_floats(real(), real(), bits())); }

SUBJECT long two_calls(long a, int b) {
  int first = outside_int(b + 1);
  return elsewhere(a ^ first) ^ first ^ (int)a;
}
CALLER(two_calls) { mix(two_calls(bits(), (int)bits() / 2)); }

SUBJECT long tail_call(long a, long b) { return a < b ? outside(a & b) : elsewhere((int)b); }
CALLER(tail_call) { mix(tail_call(bits(), bits())); }

SUBJECT long indirect_call(long (*f)(long), unsigned a) { return f(a) ^ f(a); }
CALLER(indirect_call) { mix(indirect_call(below(2) ? outside : elsewhere, bits())); }

SUBJECT double float_call(double a, float b) { return outside_float(a + b) * b + 0.3; }
CALLER(float_call) { mix_float(float_call(real(), real())); }

SUBJECT long lends_a_slot(void (*change)(long *), long a) {
  long slots[2] = {a, a ^ 9};
  change(slots);
  return slots[0] ^ slots[1] / 2;
}
static void change_slots(long *slots) { slots[1] = outside(slots[0] ^ slots[1] * 2ul); }
CALLER(lends_a_slot) { mix(lends_a_slot(change_slots, bits())); }

SUBJECT long globals_around_a_call(int k) {
  counter ^= limits[3];
  outside(k > counter ? k : limits[5]);
  return counter ^ limits[k & 7];
}
CALLER(globals_around_a_call) {
  for (int i = 0; i < 8; i++) limits[i] = bits();
  mix(globals_around_a_call(bits())), mix(counter);
}

SUBJECT long reload_after_call(void (*change)(long *), long *p) {
  long before = p[1];
  change(p);
  return before ^ p[1] / 2;
}
CALLER(reload_after_call) { mix(reload_after_call(change_slots, bytes(16))); }

SUBJECT long chosen_case(int k, long a) {
  switch (k) {
  case 0: return a >> 1;
  case 1: return outside(a);
  case 2: return (int)a;
  case 3: return a & 77;
  case 4: return elsewhere(3) ^ a;
  default: return -1;
  }
}
CALLER(chosen_case) { mix(chosen_case(below(7) - 1, bits())); }

SUBJECT int overlapping_fields(short *a, int *b, unsigned char *c) {
  b[1] = a[2] + c[1];
  c[3] = b[0];
  return b[1] >> a[1] % 8u;
}
CALLER(overlapping_fields) {
  int *b = bytes(8);
  mix((long)overlapping_fields(bytes(6), b, below(2) ? bytes(4) : (unsigned char *)b + below(5)));
}

SUBJECT int scalar_loop(const int *p, int n) {
  int best = 0;
#pragma clang loop vectorize(disable) unroll(disable)
  for (int i = 0; i < n; i++) best = (best ^ p[i]) > best ? best ^ p[i] : best >> 1;
  return best;
}
CALLER(scalar_loop) {
  long n = below(9);
  mix((long)scalar_loop(bytes(4 * n), n));
}
