/* The heap, pointers that overlap or escape, read-only memory, and errno. */
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

void remember(int *p), remember_address(uintptr_t address), poke(void);
int overlapping(int *a, int *b), stores_if_changed(int *p, int k), read_back(char *out, int k);
int own_block(int k), escapes(int k), exposed(int k), sets_errno(double x);
void shifted(char *p);

#ifndef OUTSIDE
int overlapping(int *a, int *b) {
  *a = 1;
  *b += 2;
  return *a + *b;
}

int stores_if_changed(int *p, int k) {
  int old = *p;
  if (old != k) *p = k;
  return old;
}

int read_back(char *out, int k) {
  memset(out, k, 4);
  out[1] = 9;
  return out[k & 3];
}

void shifted(char *p) { memmove(p + 1, p, 5); }

int own_block(int k) {
  int *block = calloc(2, sizeof *block);
  if (!block) abort();
  block[k & 1] = k;
  int result = block[0];
  free(block);
  return result;
}

int escapes(int k) {
  int slot = k & 63;
  remember(&slot);
  slot += 2;
  poke();
  return slot;
}

int exposed(int k) {
  int slot = k & 63;
  remember_address((uintptr_t)&slot);
  poke();
  return slot;
}

int sets_errno(double x) {
  errno = 0;
  double root = sqrt(x);
  return errno ? -errno : (int)root;
}
#else
static int *remembered;
void remember(int *p) { remembered = p; }
void remember_address(uintptr_t address) { remembered = (int *)address; }
void poke(void) { *remembered = opaque(*remembered); }

int main(void) {
  static const int read_only = 5;
  mix(stores_if_changed((int *)&read_only, 5));
  EACH(k) {
    int pair[2] = {k / 2, 7};
    char text[] = "abcdefg";
    mix(overlapping(pair, pair + (k & 1))), mix(stores_if_changed(pair, k)), mix(pair[0]), mix(pair[1]);
    mix(read_back(text, k));
    shifted(text);
    for (int i = 0; i < 8; i++) mix(text[i]);
    mix(own_block(k)), mix(escapes(k)), mix(exposed(k)), mix(sets_errno(k));
  }
}
#endif
