/* Data that the outside reads, tables, a section, and constructor functions. */
#include "program.h"

struct Entry { const char *name; int (*action)(int); short weight; };
extern const struct Entry entries[2];
extern int exported[4], *middle;
extern const int first_twin, second_twin;
extern _Alignas(64) char aligned[3];
int lookup(int k), next_ticket(void), is_first(const int *p);

#ifndef OUTSIDE
static int negated(int k) { return ~k; }
static int masked(int k) { return k & 12; }
const struct Entry entries[2] = {{"not", negated, 3}, {"and", masked, -4}};
int exported[4] = {1, 2, 3}, *middle = &exported[2];
const int first_twin = 8, second_twin = 8;
char unaligned = 1;
_Alignas(64) char aligned[3] = {1};
__attribute__((section("registry"), used)) static int registered = 17;

static const unsigned char primes[4] = {2, 3, 5, 7};
static int never_written = 6, ticket = 100, started;

int lookup(int k) { return primes[k & 3] + never_written + exported[k & 3] + started; }
int next_ticket(void) { return ticket++; }
int is_first(const int *p) { return p == &first_twin; }

__attribute__((constructor(300))) static void second(void) { started = opaque(started); }
__attribute__((constructor(200))) static void first(void) { started = opaque(1) + 1; }
__attribute__((destructor)) static void last(void) { mix(ticket); }
#else
extern int __start_registry[] __attribute__((weak)), __stop_registry[] __attribute__((weak));

int main(void) {
  for (int i = 0; i < 2; i++) {
    for (const char *c = entries[i].name; *c; c++) mix(*c);
    mix(entries[i].action(29)), mix(entries[i].weight);
  }
  for (int *p = __start_registry; p != __stop_registry; p++) mix(*p);
  EACH(k) mix(lookup(k)), mix(next_ticket()), mix(++*middle);
  mix(is_first(&first_twin)), mix(is_first(&second_twin)), mix(second_twin), mix((unsigned long)aligned % 64), mix(aligned[0]);
}
#endif
