/* Switches, computed jumps, loops, and callees that do not return. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include "program.h"

extern jmp_buf landing;
extern int progress;
void may_jump(int k), may_exit(int k);
int chosen(int k), computed(int k), jumped_over(int k), summed(const int *p, int n), ends(int k);

#ifndef OUTSIDE
int progress;

int chosen(int k) {
  switch (k) {
  case 0: return 12;
  case 1: return 5;
  case 2: case 3: return 40;
  case 5: return 9;
  default: return -1;
  }
}

int computed(int k) {
  static const void *const labels[] = {&&even, &&odd};
  goto *labels[k & 1];
even:
  return opaque(1);
odd:
  return opaque(2) + 1;
}

int jumped_over(int k) {
  volatile int stage = 1;
  if (setjmp(landing)) return stage + progress;
  stage = 2;
  progress = 10;
  may_jump(k);
  progress = 20;
  return 0;
}

int summed(const int *p, int n) {
  int sum = 0;
#pragma clang loop vectorize(disable) unroll(disable)
  for (int i = 0; i < n && p[i] != 20; i++) sum ^= p[i] >> 1;
  return sum;
}

int ends(int k) {
  progress = k;
  printf("%s\n", k ? "some" : "none");
  may_exit(k);
  progress = 0;
  return 100 / (k - 7);
}
#else
jmp_buf landing;

void may_jump(int k) {
  if (k & 1) longjmp(landing, 1);
}

void may_exit(int k) {
  if (k != 7) return;
  mix(progress);
  exit(0);
}

int main(void) {
  EACH(k) mix(chosen(k)), mix(computed(k)), mix(jumped_over(k)), mix(summed(samples, k & 15));
  EACH(k) mix(ends(k));
}
#endif
