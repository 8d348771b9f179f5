// Weak and unowned references in locals, fields, structs and closures, read before and after their object dies.
final class Res { var id: Int; init(_ i: Int) { id = i }; deinit { print("drop", id) } }
final class Watcher { weak var target: Res?; deinit { print("drop watcher") } }
struct WeakBox { weak var target: Res? }
struct Loan { unowned let of: Res; var extra: Res }
weak var seen: Res?
@inline(never) func peek() -> Int { seen?.id ?? -1 }
@inline(never) func make(_ i: Int) -> Res { let r = Res(i); seen = r; return r }
@inline(never) func local() -> (Int, Int) {
  var strong: Res? = Res(1)
  weak var w = strong
  let before = w?.id ?? -1
  strong = nil
  let after = w?.id ?? -1
  w = nil
  return (before, after)
}
@inline(never) func field() -> Int {
  let w = Watcher()
  do { let r = Res(2); w.target = r; print(w.target?.id ?? -1) }
  return w.target?.id ?? -1
}
@inline(never) func boxed() -> Int { let r = Res(3); let a = WeakBox(target: r); let b = a; return b.target?.id ?? -1 }
@inline(never) func lent(_ r: Res) -> Int { let l = Loan(of: r, extra: Res(5)); let m = l; return m.of.id + l.extra.id }
@inline(never) func captured() -> () -> Int { let r = Res(6); let f = { [weak r] in r?.id ?? -1 }; print(f()); return f }
@inline(never) func replaced() -> Int { var r = make(7); print(r.id); r = Res(8); return peek() + r.id }
@inline(never) func owned(_ r: __owned Res) -> Int { peek() }
@inline(never) func ended(_ r: __owned Res, _ early: Bool) -> Int {
  if early { _ = consume r; return peek() }
  return peek()
}
@inline(never) func inLoop() -> Int {
  var sum = 0, i = 0
  while i < 3 { let r = make(20 + i); r.id += 10; sum += peek(); i += 1 }
  return sum + peek()
}
@inline(never) func inBranch(_ c: Bool) -> Int {
  let r: Res
  if c { r = make(40) } else { r = make(41) }
  r.id += 2
  return peek()
}
@inline(never) func inPayload() -> Int {
  guard let r = Optional(make(50)) else { return 0 }
  r.id += 1
  return peek()
}
@inline(never) func inVariable() -> Int { var pair = (make(60), 0); pair.1 += 1; return peek() + pair.1 }
@inline(never) func run() {
  let (before, after) = local(); print(before, after)
  print(field()); print(boxed()); print(lent(Res(4))); print(captured()())
  print(replaced()); print(owned(make(9))); print(ended(make(10), true)); print(ended(make(11), false))
  print(inLoop()); print(inBranch(true)); print(inBranch(false)); print(inPayload()); print(inVariable())
}
run()
print("end")
