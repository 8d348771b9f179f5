// Copy on write, with the uniqueness check in the function, in a callee, behind a protocol and in a closure.
final class Store { var n: Int; init(_ i: Int) { n = i }; deinit { print("drop", n) } }
protocol Checked { mutating func isUnique() -> Bool }
struct Cow: Checked {
  var s: Store
  @inline(never) mutating func isUnique() -> Bool { isKnownUniquelyReferenced(&s) }
  @inline(never) mutating func bump() { if !isUnique() { print("copy"); s = Store(s.n + 100) }; s.n += 1 }
}
final class Holder { var cow = Cow(s: Store(1)) }
var global = Cow(s: Store(2))
@inline(never) func borrowed(_ s: Store) -> Bool { var c = Cow(s: s); return c.isUnique() }
@inline(never) func owned(_ s: __owned Store) -> Bool { var c = Cow(s: consume s); return c.isUnique() }
@inline(never) func afterRelease(_ c: inout Cow, _ other: __owned Store) -> Bool { _ = consume other; return c.isUnique() }
@inline(never) func snapshot(_ c: inout Cow) -> Int { let old = c; c.bump(); return old.s.n }
@inline(never) func viaField(_ h: Holder) -> Int { let old = h.cow; h.cow.bump(); return old.s.n }
@inline(never) func viaGlobal() -> Int { let old = global; global.bump(); return old.s.n }
@inline(never) func viaProtocol<T: Checked>(_ t: T) -> Bool { var mine = t; return mine.isUnique() }
@inline(never) func viaClosure(_ c: Cow) -> Bool { var mine = c; return call { mine.isUnique() } }
@inline(never) func call(_ f: () -> Bool) -> Bool { f() }
@inline(never) func edited(_ a: [Int]) -> Int { var b = a; b[0] = 9; return a[0] + b[0] }
@inline(never) func run() {
  print(borrowed(Store(3))); print(owned(Store(4)))
  var c = Cow(s: Store(5))
  print(afterRelease(&c, c.s)); print(snapshot(&c)); c.bump(); print(c.s.n)
  print(viaField(Holder())); print(viaGlobal())
  print(viaProtocol(Cow(s: Store(6)))); print(viaClosure(Cow(s: Store(7))))
  print(edited([1, 2]))
}
run()
print("end")
