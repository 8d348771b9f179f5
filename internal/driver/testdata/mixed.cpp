// Comdats, an alias, a table of virtual functions and a landing pad.
void mayThrow();

struct Base {
  Base();
  virtual int get() { return value; }
  int value;
};
Base::Base() : value(1) {}

struct Guard {
  int &flag;
  ~Guard() { flag = 0; }
};

template <typename T> T larger(T a, T b) { return a < b ? b : a; }

int guarded(int &flag) {
  Guard guard{flag};
  mayThrow();
  return larger(flag, 2);
}
