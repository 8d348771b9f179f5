/* The callers of the subjects in lowered.ll. */
#include "subject.h"

typedef struct { _Alignas(32) long lanes[4]; } Four;
Four result_in_memory(long a, int b, _Bool c, int *p);
CALLER(result_in_memory) {
  Four r = result_in_memory(bits(), bits(), below(2), bytes(4));
  for (int i = 0; i < 4; i++) mix(r.lanes[i]);
}

/* No C type has sixteen registers, so the call is in assembly. */
CALLER(split_result) {
  size_t half = 4 * __riscv_vsetvlmax_e32m8();
  char *low = bytes(half), *high = bytes(half);
  long a = (int)bits();
  __asm__ volatile("mv s1, %0\n mv s2, %1\n mv a0, %2\n call split_result\n vs8r.v v8, (s1)\n vs8r.v v16, (s2)"
                   :
                   : "r"(low), "r"(high), "r"(a)
                   : "memory", "ra", "s1", "s2", "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "t0", "t1", "t2", "t3", "t4", "t5", "t6");
}

long not_extended(long a, long b);
CALLER(not_extended) { mix((uint32_t)not_extended(bits(), bits())); }

long frozen_branch(long a, long b);
CALLER(frozen_branch) { mix(frozen_branch(bits(), bits())); }

void half_undefined(short *out, const short *in);
CALLER(half_undefined) { half_undefined(bytes(14), bytes(8)); }
