// Closures that escape, stay on the stack, are applied where they are made, or are never called.
final class Res { var id: Int; init(_ i: Int) { id = i }; deinit { print("drop", id) }; func get() -> Int { id } }
final class Shelf { var saved: (() -> Int)? }
let shelf = Shelf()
@inline(never) func call(_ f: () -> Int) -> Int { f() }
@inline(never) func keep(_ f: @escaping () -> Int) { shelf.saved = f }
@inline(never) func generic<T>(_ t: T, _ f: (T) -> T) -> T { f(f(t)) }
@inline(never) func applied() -> Int { let r = Res(1); let f = { r.id + 1 }; return f() + f() }
@inline(never) func neverCalled() { let a = Res(2), b = Res(3); let f = { a.id + b.id }; _ = f; print("unused") }
@inline(never) func onlyOwner() { _ = { [a = Res(4), b = Res(5)] in a.id + b.id }; print("gone") }
@inline(never) func mutated() -> Int { var r = Res(6); let f = { r = Res(r.id + 1) }; f(); f(); return r.id }
@inline(never) func onStack(_ a: Res) -> Int { let b = Res(10); return call { call { a.id } + b.id } }
@inline(never) func method() -> Int { let f = Res(11).get; return f() }
@inline(never) func chosen(_ c: Bool) -> Int { let r = Res(12); let f = c ? { r.id } : { 0 }; return f() }
@inline(never) func borrowedEscape(_ f: () -> Int) -> Int { withoutActuallyEscaping(f) { g in call(g) } }
@inline(never) func capturedGeneric<T>(_ t: T) -> T { let f = { t }; return f() }
@inline(never) func consumed(_ r: __owned Res) -> Int { { (x: __owned Res) in x.id }(r) }
@inline(never) func localFunction() -> Int { var n = 0; let r = Res(18); func add() { n += r.id }; add(); add(); return n }
@inline(never) func run() {
  print(applied()); neverCalled(); onlyOwner(); print(mutated()); print(onStack(Res(9))); print(method())
  print(chosen(true), chosen(false))
  do { let r = Res(13); keep { r.id }; print(borrowedEscape { r.id }) }
  print(shelf.saved!()); shelf.saved = nil
  print(generic(Res(14)) { Res($0.id + 100) }.id)
  print(capturedGeneric(Res(15)).id, capturedGeneric(16), consumed(Res(17)), localFunction())
}
run()
print("end")
