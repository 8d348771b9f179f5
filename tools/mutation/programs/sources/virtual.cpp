// Virtual tables, a thunk, a dynamic_cast, and a class that the outside derives.
#include "program.h"

struct Shape {
  int size = 3;
  virtual int area(int k);
  virtual int sides(int k);
};

struct Named {
  int letter = 65;
  virtual int name(int k) = 0;
};

struct Square : Shape, Named {
  int area(int k) override;
  int name(int k) override;
};

int describe(Shape *s, int k);
int known_class(int k);

#ifndef OUTSIDE
int Shape::area(int k) { return size + (k & 7); }
int Shape::sides(int) { return 0; }
int Square::area(int k) { return size * size - (k & 1); }
int Square::name(int k) { return letter++ ^ k; }

int describe(Shape *s, int k) {
  int result = s->area(k) + s->sides(k);
  if (Named *n = dynamic_cast<Named *>(s)) result ^= n->name(k);
  return result;
}

int known_class(int k) {
  Square square;
  Shape &s = square;
  s.size = k & 15;
  return s.area(k) + s.sides(k);
}
#else
struct Triangle : Shape {
  int sides(int k) override { return size = opaque(k); }
};

int main() {
  Shape shape;
  Square square;
  Triangle triangle;
  Shape *const shapes[] = {&shape, &square, &triangle};
  for (Shape *s : shapes) EACH(k) mix(describe(s, k)), mix(known_class(k));
}
#endif
