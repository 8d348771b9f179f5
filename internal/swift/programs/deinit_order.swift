// Several objects that die together, with nothing but their own deinits between them.
final class Res { var id: Int; var next: Res?; init(_ i: Int) { id = i }; deinit { print("drop", id) } }
struct Pair { var a, b: Res }
enum Choice { case none, one(Res), two(Res, Res) }
@inline(never) func make(_ i: Int) -> Res { Res(i) }
@inline(never) func locals() -> Int { let a = make(1), b = make(2), c = make(3); return a.id &+ c.id &+ b.id }
@inline(never) func parameters(_ a: __owned Res, _ b: __owned Res, _ c: __owned Res) -> Int { b.id }
@inline(never) func mixed(_ a: __owned Res) -> Int { let b = make(8); return a.id &+ b.id }
@inline(never) func branches(_ a: __owned Res, _ b: __owned Res, _ c: Bool) -> Int {
  if c { _ = consume a; return 1 }
  _ = consume b
  return 2
}
@inline(never) func parts(_ p: __owned Pair) -> Res { let q = Pair(a: p.b, b: make(15)); return q.a }
@inline(never) func payload(_ c: __owned Choice) -> Int {
  switch c { case .none: return 0; case .one(let a): return a.id; case .two(let a, let b): return b.id &- a.id }
}
@inline(never) func assigned(_ p: inout Pair) { let old = p.a; p.a = make(21); p.b = make(22); p.a.id &+= old.id }
@inline(never) func unlinked(_ head: Res) -> Int { let second = head.next; head.next = nil; let other = make(25); return (second?.id ?? 0) &+ other.id }
@inline(never) func swapped() { var a = make(26), b = make(27); (a, b) = (b, a); a.id &+= 100 }
@inline(never) func run() {
  print(locals()); print(parameters(make(4), make(5), make(6))); print(mixed(make(7)))
  print(branches(make(9), make(10), true)); print(branches(make(11), make(12), false))
  print(parts(Pair(a: make(13), b: make(14))).id)
  print(payload(.one(make(16)))); print(payload(.two(make(17), make(18))))
  var p = Pair(a: make(19), b: make(20)); assigned(&p)
  let head = make(23); head.next = make(24); print(unlinked(head))
  swapped()
}
run()
print("end")
