/* Weak symbols, some of which the outside overrides, and aliases. */
#include "program.h"

#define WEAK __attribute__((weak))

int replaced(int k), kept(int k), uses_defaults(int k), other_name(int k), optional(int k);
void hook(int *p);
extern int setting;
extern const int limit;

#ifndef OUTSIDE
WEAK int replaced(int k) { return 1; }
WEAK int kept(int k) { return k; }
WEAK void hook(int *p) {}
WEAK int setting = 3;
WEAK const int limit = 10;
WEAK int absent(int k), present(int k);

int uses_defaults(int k) {
  int slot = 5;
  hook(&slot);
  return (replaced(k) + slot + limit + setting) ^ kept(k);
}

static int halved(int k) { return k / 2; }
int other_name(int k) __attribute__((alias("halved")));
int replaced_alias(int k) __attribute__((weak, alias("halved")));

int optional(int k) {
  int result = replaced_alias(k) ^ other_name(k & 31);
  if (absent) result ^= absent(k);
  if (present) result ^= present(k);
  return result;
}
#else
int replaced(int k) { return opaque(k); }
int replaced_alias(int k) { return opaque(~k); }
int present(int k) { return opaque(k) + 1; }
void hook(int *p) { *p += setting++; }
int setting = 30;
const int limit = 20;

int main(void) { EACH(k) mix(uses_defaults(k)), mix(optional(k)), mix(other_name(k)), mix(kept(k)); }
#endif
