/* Each program here is compiled twice. Without OUTSIDE it gives the module that clang
   optimises and that is mutated. With OUTSIDE it gives the rest of the program, which assay
   never sees: main, the callees that the module only declares, and overriding definitions.

   A program must be free of undefined behaviour, and must print the same on every run that
   LLVM allows. So it mixes in no address, and it does not count its allocations. */
#ifdef __cplusplus
extern "C" {
#endif

/* Adds a value to the checksum, which is printed when the program ends. */
void mix(unsigned long value);

/* Mixes its argument in, and returns a number below 100 that depends on the checksum. */
int opaque(int value);

#ifdef OUTSIDE
#include <limits.h>
#include <stdio.h>

static unsigned long checksum;

void mix(unsigned long value) {
  checksum = (checksum + value + 1) * 0x9e3779b97f4a7c15;
  checksum ^= checksum >> 29;
}

int opaque(int value) {
  mix(value);
  return checksum % 100;
}

/* This priority puts it after every other destructor. */
__attribute__((destructor(101))) static void print_checksum(void) { printf("checksum %lx\n", checksum); }

__attribute__((unused)) static const int samples[] = {0, 1, 2, 3, 4, 5, 7, 20, 100, 255, 256, -1, -2, -128, 65535, INT_MAX, INT_MIN};

/* Runs the next statement with x set to each sample. */
#define EACH(x) for (int x##_at = 0, x; x##_at < (int)(sizeof samples / sizeof *samples) && (x = samples[x##_at], 1); x##_at++)
#endif

#ifdef __cplusplus
}
#endif

#define NOINLINE __attribute__((noinline))
