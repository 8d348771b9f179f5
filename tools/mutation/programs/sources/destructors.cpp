// Destructors that run on the way out, by a return or by an exception.
#include "program.h"

void may_throw(int k);
void note(int id) noexcept;

struct Guard {
  int id;
  explicit Guard(int id) : id(id) { note(id); }
  Guard(const Guard &other) : id(other.id + 10) { may_throw(other.id); }
  ~Guard() { note(-id); }
};

int nested(int k);
int guarded_handler(int k);
Guard returned(int k);
int temporary(int k);

#ifndef OUTSIDE
int nested(int k) {
  Guard outer(1);
  may_throw(k);
  Guard inner(2);
  may_throw(k / 2);
  return inner.id + outer.id;
}

int guarded_handler(int k) {
  Guard outer(3);
  try {
    may_throw(k);
  } catch (int n) {
    outer.id = n;
  }
  return outer.id;
}

Guard returned(int k) {
  Guard result(k & 7);
  may_throw(k);
  return Guard(result);
}

NOINLINE static int by_value(Guard g) { return g.id + opaque(1); }

int temporary(int k) {
  Guard first(k & 3);
  return by_value(first);
}
#else
void may_throw(int k) {
  mix(k);
  if (k == 1) throw 11;
  if (k == 2) throw 12L;
}

void note(int id) noexcept { mix(id); }

int main() {
  int (*const functions[])(int) = {nested, guarded_handler, temporary, [](int k) { return returned(k).id; }};
  for (auto f : functions) EACH(k) {
    try {
      mix(f(k));
    } catch (...) {
      mix(2000);
    }
  }
}
#endif
