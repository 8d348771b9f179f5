/* Each C file here is compiled twice.

   Without CALLERS it gives the subjects: the functions that llc compiles and that are mutated.
   With CALLERS it gives a program without a C library. There each subject is weak, so the
   linker takes the mutant in its place. CALLER(f) is a function that calls f on drawn
   arguments and mixes the results into a checksum. The linker names one of them `caller`.

   A caller must pass only arguments on which its subject is defined, and must mix only
   what the subject defines. Every buffer is mixed in after each call. */
#include <riscv_vector.h>
#include <stddef.h>
#include <stdint.h>

void mix(uint64_t value);
void mix_float(double value);

/* These draw a number below a bound, any 64 bits with a bias to edge cases, and a float that may be infinite. */
long below(long bound);
uint64_t bits(void);
double real(void);

/* These return a buffer of drawn data that ends at a page which cannot be accessed. */
void *bytes(long size);
float *floats(long count);

/* Subjects may call these. Each mixes its argument in, and overwrites the registers that a callee may. */
long outside(long value);
long elsewhere(long value);
int outside_int(int value);
double outside_float(double value);
void next_rounding_mode(void);

static inline void set_rounding_mode(long mode) { __asm__ volatile("fsrm %0" : : "r"(mode) : "memory"); }

#ifndef CALLERS
#define SUBJECT
#define CALLER(name) __attribute__((unused)) static void call_##name(void)
#else
#define SUBJECT __attribute__((weak))
#define CALLER(name) void call_##name(void)
#include "runtime.h"
#endif

/* Globals for any subject to use. */
SUBJECT int counter, limits[8];
