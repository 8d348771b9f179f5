/* Internal callees whose attributes clang infers, and arguments that are passed in unusual ways. */
#include <stdarg.h>

#include "program.h"

struct Big { long a, b, c; };
struct Wide { _Alignas(32) long a; long b; };
long takes_big(struct Big big, signed char small, _Bool flag);
long takes_wide(long before, struct Big big, struct Wide wide);
__attribute__((pure)) int peek(const int *p);
int constants(int k), through_pointers(int k), variadic(int k), recursive(int k);
long structs(int k);

#ifndef OUTSIDE
NOINLINE static int scaled(int k, int unused) { return opaque(k) * 3 + k; }
int constants(int k) { return scaled(20, k) + scaled(k & 3, 1); }

NOINLINE static void put(int *to, const int *from) { *to = *from / 2; }
int through_pointers(int k) {
  int a = k, b = 1;
  int before = peek(&b);
  put(&b, &a);
  return before ^ peek(&b);
}

NOINLINE static struct Big made(int k) { return (struct Big){k, k & 9, 3}; }
long structs(int k) {
  struct Big big = made(k);
  return takes_big(big, k, k > 2) + big.b + takes_wide(1, big, (struct Wide){k, 5});
}

NOINLINE static int second_of(int count, ...) {
  va_list list;
  va_start(list, count);
  int result = va_arg(list, int);
  if (count > 1) result = va_arg(list, double);
  va_end(list);
  return result;
}
int variadic(int k) { return second_of(k & 3, k, 2.5); }

int recursive(int k) { return k <= 0 || k > 9 ? 1 : opaque(k) + recursive(k - 2); }
#else
long takes_big(struct Big big, signed char small, _Bool flag) { return (big.b += big.a) + big.c + small + flag; }
long takes_wide(long before, struct Big big, struct Wide wide) { return before + big.c + wide.a * wide.b; }
int peek(const int *p) { return *p; }

int main(void) { EACH(k) mix(constants(k)), mix(through_pointers(k)), mix(structs(k)), mix(variadic(k)), mix(recursive(k)); }
#endif
