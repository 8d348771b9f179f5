// Inline functions and templates, of which both objects have a copy and the linker keeps one.
#include "program.h"

inline unsigned &shared_counter() {
  static unsigned counter = 4;
  return counter;
}

inline int shared_table[3] = {5, 6, 7};

template <typename T> NOINLINE T larger(T a, T b) { return a < b ? b : a; }

template <typename F> int twice(F f, int k) { return f(f(k)); }

unsigned count(int k);
int clamp(int k);
int with_closure(int k);
bool is_same_function(int (*f)(int, int));

#ifndef OUTSIDE
unsigned count(int k) { return shared_counter() += shared_table[k & 1]++; }

int clamp(int k) { return larger(k, 2) - larger<long>(k & 7, 3); }

int with_closure(int k) {
  int calls = 0;
  int result = twice([&](int x) { return opaque(x) + ++calls; }, k);
  return result * calls;
}

bool is_same_function(int (*f)(int, int)) { return f == larger<int>; }
#else
int main() {
  EACH(k) mix(count(k)), mix(shared_counter()++), mix(clamp(k)), mix(with_closure(k)), mix(larger(k, 9));
  mix(shared_table[0]), mix(shared_table[2]), mix(is_same_function(larger<int>));
}
#endif
