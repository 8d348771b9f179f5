// Handlers that match some exceptions and let others pass.
#include "program.h"

struct Error { int code; };
struct Fatal : Error {};

void may_throw(int k);
int catches_two(int k);
int catches_all(int k);
int rethrows(int k);
int throws_itself(int k);

#ifndef OUTSIDE
int catches_two(int k) {
  try {
    may_throw(k);
  } catch (const Fatal &f) {
    return f.code + 1;
  } catch (int n) {
    return n * 2;
  }
  return 7;
}

int catches_all(int k) {
  int stage = 1;
  try {
    may_throw(k);
    stage = 2;
    may_throw(k / 2);
  } catch (...) {
    return stage;
  }
  return 0;
}

int rethrows(int k) {
  try {
    may_throw(k);
  } catch (Error &e) {
    e.code += 5;
    throw;
  }
  return opaque(k);
}

static int checked(int k) {
  if (k > 4) throw Error{k & 15};
  return k;
}

int throws_itself(int k) { return checked(k) / 2 + checked(k & 3); }
#else
void may_throw(int k) {
  mix(k);
  if (k == 1) throw 11;
  if (k == 2) throw Error{12};
  if (k == 3) throw Fatal{{13}};
  if (k == 4) throw 14L;
}

int main() {
  int (*const functions[])(int) = {catches_two, catches_all, rethrows, throws_itself};
  for (auto f : functions) EACH(k) {
    try {
      mix(f(k));
    } catch (Error &e) {
      mix(1000 + e.code);
    } catch (...) {
      mix(2000);
    }
  }
}
#endif
