/* A shared library whose exported symbols the program preempts. */
#include "program.h"

int version(void), same(int k), uses_exports(int k), uses_own(int k);
void reset(int *p);
extern int level;

#ifndef OUTSIDE
int version(void) { return 1; }
int same(int k) { return k; }
void reset(int *p) {}
int level = 2;

int uses_exports(int k) {
  int slot = k & 7;
  reset(&slot);
  return (version() + slot + level) ^ same(k);
}

__attribute__((visibility("hidden"))) NOINLINE int own_version(void) { return 4; }
NOINLINE static int own_twice(int k) { return (k & 255) * 2; }
int uses_own(int k) { return own_version() + own_twice(k) + version(); }
#else
int version(void) { return opaque(9); }
int same(int k) { return ~k; }
int own_version(void) { return 40; }
void reset(int *p) { *p = level++; }
int level = 20;

int main(void) { EACH(k) mix(uses_exports(k)), mix(uses_own(k)); }
#endif
