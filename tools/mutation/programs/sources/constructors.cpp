// Globals with constructors and destructors, a static local, and a thread-local.
#include "program.h"

struct Logged {
  int value;
  Logged(int seed) : value(opaque(seed)) {}
  ~Logged() { mix(value); }
};

extern Logged early, late;
extern int computed;
int once(int k);
int per_thread(int k);

#ifndef OUTSIDE
Logged late(1);
__attribute__((init_priority(200))) Logged early(2);
static int square(int k) { return k * k; }
int computed = square(6) + 1;
static Logged hidden(late.value + 3);

int once(int k) {
  static int first = opaque(k & 7);
  return first + hidden.value++;
}

static thread_local unsigned total = 5;
int per_thread(int k) { return total += k; }
#else
#include <pthread.h>

static void *other_thread(void *) {
  mix(per_thread(3));
  return nullptr;
}

int main() {
  mix(early.value), mix(late.value), mix(computed);
  EACH(k) mix(once(k)), mix(per_thread(k));
  pthread_t thread;
  pthread_create(&thread, nullptr, other_thread, nullptr);
  pthread_join(thread, nullptr);
}
#endif
