// Data of many kinds, for LLVM's optimizer to merge, fold and drop.
extern "C" int puts(const char *);

const char *names[] = {"first", "second", "first" + 2};
static const int squares[] = {0, 1, 4, 9}, same[] = {0, 1, 4, 9};
static int unused = 3, neverWritten = 4, flag = 10;
static struct { int a, b; } parts = {1, 2};
int grid[3][4];
int *corner = &grid[2][3];
thread_local int calls = 1;
__attribute__((used, section("registry"))) static const char entry[] = "entry";
__attribute__((weak)) int hook() { return 0; }
extern "C" int lookUp(int i) { return squares[i & 3] + same[i & 3] + neverWritten + flag + parts.a++ + calls++; }
int otherName(int) __attribute__((alias("lookUp")));
void raise() { flag = 20; }

struct Base {
  virtual int id() { return 1; }
  virtual ~Base();
};
Base::~Base() {}
struct Left : virtual Base { int id() override { return 2; } };
struct Leaf : Left { Leaf(); };
Leaf::Leaf() {}

inline int &counter() {
  static int n = hook();
  return n;
}
template <class T> T twice(T x) { return x + x; }
int count() { return twice(++counter()); }

struct Greeter {
  Greeter() { puts("hello"); }
  ~Greeter() { puts("goodbye"); }
} greeter;

int guarded() {
  try {
    return hook();
  } catch (Base &b) {
    return b.id();
  }
}
