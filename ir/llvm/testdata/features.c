// Compiled by the tests for the variety of its IR.
#include <stdarg.h>
#include <stdatomic.h>

typedef int lanes __attribute__((vector_size(16)));
struct record { char tag; unsigned bits : 3; long double weight; struct record *next; };
static const char *const names[] = {"one", "zwei", "três"};
_Thread_local int depth;
atomic_int counter;
extern void sink(struct record, const char *);

int total(int n, ...) {
  va_list list;
  va_start(list, n);
  int sum = 0, scratch[n];
  for (int i = 0; i < n; i++) sum += scratch[i] = va_arg(list, int);
  va_end(list);
  return sum + scratch[n / 2];
}

int dispatch(unsigned char *code) {
  static void *const table[] = {&&step, &&stop};
step:
  depth++;
  goto *table[*code++ & 1];
stop:
  __asm__ goto("" : : "r"(code) : "memory" : step);
  return atomic_fetch_add_explicit(&counter, depth, memory_order_acq_rel);
}

void scale(float *restrict out, const float *in, int n) {
  for (int i = 0; i < n; i++) out[i] = in[i] > 0 ? in[i] * 0.1f + 1 : __builtin_fabsf(in[i]);
}

lanes rotate(lanes v) { return __builtin_shufflevector(v, v, 1, 2, 3, 0) << 2; }
_Complex double square(_Complex double z) { return z * z; }

void walk(struct record *r) {
  for (int seen = 0; r; r = r->next) switch (r->bits) {
    case 1: r->weight *= 1.25L; break;
    case 4: atomic_compare_exchange_weak(&counter, &seen, 2); break;
    default: sink(*r, names[r->tag % 3]);
  }
}
