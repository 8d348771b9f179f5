// Each function has the optimiser change something beyond its own body.
int printf(const char *, ...);
void outside(void);

struct pair { int a, b; };
static int calls;
int aligned[4];

// Its parameter is promoted, which replaces it and changes its callers.
__attribute__((noinline)) static int sum(const struct pair *p) { return p->a + p->b; }
int first(int x) { return sum(&(struct pair){x, 1}); }
int second(struct pair *p) { return p->a ? sum(p) : 0; }

// These are inlined and deleted.
static int twice(int x) { return x + x; }
static int quadruple(int x) { return twice(twice(x)); }
int third(int x) { return quadruple(x); }

// A table and a declaration appear.
int lookup(int x) {
  switch (x) { case 0: return 7; case 1: return 3; case 2: return 9; case 3: return 1; }
  return 0;
}
void greet(void) { printf("hello\n"); }

// Only the uses of the variable in other functions show that the second load is redundant.
__attribute__((noinline)) void clear(int *p) { *p = 0; }
void count(void) { calls++; }
int counted(int *p) { int before = calls; clear(p); return calls - before; }

// A loop is deleted, and two functions call each other.
void idle(void) { for (int i = 0; i < 4; i++) {} }
int odd(unsigned n);
__attribute__((noinline)) int even(unsigned n) { return n ? odd(n - 1) : 1; }
__attribute__((noinline)) int odd(unsigned n) { return n ? even(n - 1) : 0; }
