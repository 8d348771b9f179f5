// Compiled by the tests for the variety of its IR.
struct Error { int code; };
struct Guard { Guard(); ~Guard(); };
struct Shape {
  virtual ~Shape() {}
  virtual double area() const = 0;
};
struct Named { virtual const char *name() { return "shape"; } };
template <int Sides> struct Polygon : Shape, virtual Named {
  double side = 1;
  double area() const override { return side * side * Sides; }
};

inline int &calls() {
  static Guard guard;
  static int n;
  return n;
}

Guard global;
int risky(int);

double measure(int kind, double (Shape::*method)() const) {
  Guard guard;
  Shape *s = kind ? static_cast<Shape *>(new Polygon<3>) : new Polygon<4>;
  try {
    if (risky(__atomic_add_fetch(&calls(), 1, __ATOMIC_SEQ_CST))) throw Error{kind};
  } catch (const Error &e) {
    return e.code;
  } catch (...) {
    delete s;
    throw;
  }
  return dynamic_cast<Named *>(s) ? (s->*method)() : [&] { return s->area() / 2; }();
}
