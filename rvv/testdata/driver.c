/* Runs compiled machine functions for qemu_test.go. Each request on standard
   input is a block of memory whose first word picks a function. The block is
   written back after the call, with fflags in that word. */
enum { BLOCK = 2048, READ = 63, WRITE = 64, EXIT = 93 };

extern void (*const functions[])(void *);
static unsigned long block[BLOCK / 8];

static long call(long number, long a, void *b, long c) {
  register long a0 __asm__("a0") = a, a2 __asm__("a2") = c, a7 __asm__("a7") = number;
  register void *a1 __asm__("a1") = b;
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
  return a0;
}

static int transfer(long number, long fd) {
  for (long done = 0, n; done < BLOCK; done += n)
    if ((n = call(number, fd, (char *)block + done, BLOCK - done)) <= 0)
      return 0;
  return 1;
}

void _start(void) {
  while (transfer(READ, 0)) {
    __asm__ volatile("fscsr zero");
    functions[block[0]](block);
    __asm__ volatile("frflags %0" : "=r"(block[0]) : : "memory");
    transfer(WRITE, 1);
  }
  call(EXIT, 0, 0, 0);
}
