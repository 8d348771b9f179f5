/* The program around a caller. It prints one checksum for each of its trials. */
enum { PAGE = 4096, BUFFERS = 5, TRIALS = 64 };
enum { WRITE = 64, EXIT = 93, MPROTECT = 226 };

void caller(void);

static uint64_t checksum, seed = 1;
static _Alignas(PAGE) uint64_t pages[BUFFERS][2][PAGE / 8]; /* each buffer's page, then its guard */
static int buffers_used;

static long system_call(long number, long a, long b, long c) {
  register long a0 __asm__("a0") = a, a1 __asm__("a1") = b, a2 __asm__("a2") = c, a7 __asm__("a7") = number;
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
  return a0;
}

static uint64_t scramble(uint64_t x) {
  x *= 0x9e3779b97f4a7c15;
  return x ^ x >> 29;
}

static uint64_t noise(void) { return scramble(scramble(++seed)); }

void mix(uint64_t value) { checksum = scramble(checksum + value + 1); }

void mix_float(double value) {
  union { double real; uint64_t bits; } both = {value};
  mix(value == value ? both.bits : 1);
}

long below(long bound) { return noise() % bound; }

uint64_t bits(void) {
  uint64_t power = (uint64_t)1 << ((8 << below(4)) - below(2) & 63);
  switch (below(6)) {
  case 0: return below(5) - 2;
  case 1: return power - below(2);
  case 2: return below(64);
  default: return noise();
  }
}

double real(void) {
  static const double edges[] = {0.0, -0.0, 0.5, -2.5, 1.0, 1e30, -__builtin_inf()};
  return below(6) ? (below(2000001) - 1000000) / 777.0 : edges[below(7)];
}

void *bytes(long size) {
  uint64_t *page = pages[buffers_used++][0];
  long small = below(3) == 0;
  for (long i = (PAGE - size) / 8; i < PAGE / 8; i++) page[i] = small ? noise() & 0x0000000700000003 : noise();
  return (char *)page + PAGE - size;
}

float *floats(long count) {
  float *data = bytes(4 * count);
  for (long i = 0; i < count; i++) data[i] = real();
  return data;
}

/* Fills the registers that a call need not keep with junk, and leaves vtype unlike any that a subject uses. */
__attribute__((naked)) static void overwrite_registers(uint64_t junk) {
  __asm__(".irp r, t1,t2,t3,t4,t5,t6,a1,a2,a3,a4,a5,a6,a7\n addi a0, a0, 1027\n mv \\r, a0\n .endr\n"
          ".irp r, ft0,ft1,ft2,ft3,fa0,fa1,fa2,fa3,fa4,fa5\n fmv.d.x \\r, a0\n .endr\n"
          "vsetvli t0, zero, e64, m8, ta, ma\n"
          ".irp r, v0,v8,v16,v24\n vid.v \\r\n vmul.vx \\r, \\r, a0\n vadd.vx \\r, \\r, a1\n addi a0, a0, 77\n .endr\n"
          "vsetivli zero, 1, e8, mf8, ta, ma\n csrwi vxrm, 3\n ret");
}

long outside(long value) {
  mix(value);
  overwrite_registers(noise());
  return bits();
}

long elsewhere(long value) { return outside(~value); }

int outside_int(int value) { return outside(value); }

double outside_float(double value) {
  mix_float(value);
  overwrite_registers(noise());
  return below(1000) / 8.0;
}

static long rounding_mode(void) {
  long mode;
  __asm__ volatile("frrm %0" : "=r"(mode));
  return mode;
}

void next_rounding_mode(void) { set_rounding_mode((rounding_mode() + 1) % 5); }

void _start(void) {
  static char text[TRIALS][17];
  for (int i = 0; i < BUFFERS; i++) system_call(MPROTECT, (long)pages[i][1], PAGE, 0);
  for (int trial = 0; trial < TRIALS; trial++) {
    checksum = buffers_used = 0;
    overwrite_registers(noise());
    caller();
    mix(rounding_mode());
    set_rounding_mode(0);
    for (int i = 0; i < buffers_used; i++)
      for (int j = 0; j < PAGE / 8; j++) mix(pages[i][0][j]);
    for (int i = 0; i < 16; i++) text[trial][i] = "0123456789abcdef"[checksum >> 4 * i & 15];
    text[trial][16] = '\n';
  }
  system_call(WRITE, 1, (long)text, sizeof text);
  system_call(EXIT, 0, 0, 0);
}
