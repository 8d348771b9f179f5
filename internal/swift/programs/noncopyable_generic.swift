// ~Copyable values in generics, optionals, classes and closures. The time of each deinit is fixed by the language.
final class Res { let id: Int; init(_ i: Int) { id = i }; deinit { print("drop", id) } }
struct Token: ~Copyable { var n: Int; init(_ i: Int) { n = i }; deinit { print("token", n) } }
struct Guard: ~Copyable { var r: Res, id: Int; init(_ r: Res) { self.r = r; id = r.id }; deinit { print("guard", id) } }
struct Wrap<T: ~Copyable>: ~Copyable { var inner: T; init(_ t: consuming T) { inner = t } }
struct Both: ~Copyable { var a: Token, b: Guard; init(_ i: Int) { a = Token(i); b = Guard(Res(i + 1)) } }
struct Oops: Error {}
final class Owner { var token: Token; init(_ i: Int) { token = Token(i) } }
@inline(never) func early<T: ~Copyable>(_ t: consuming T) { _ = consume t; print("after") }
@inline(never) func late<T: ~Copyable>(_ t: consuming T) { print("before") }
@inline(never) func wrapped<T: ~Copyable>(_ w: consuming Wrap<T>) { _ = consume w; print("unwrapped") }
@inline(never) func look(_ g: borrowing Guard) -> Int { g.id }
@inline(never) func unused(_ t: consuming Token, _ r: __owned Res) { print("unused") }
@inline(never) func replace<T: ~Copyable>(_ slot: inout T, _ t: consuming T) { slot = t; print("replaced") }
@inline(never) func failing(_ t: consuming Token) throws { if t.n > 0 { throw Oops() }; print("kept") }
@_transparent func pass(_ t: consuming Token) -> Token { t }
@inline(never) func optional() { var o: Token? = Token(10); print("set"); o = nil; print("cleared") }
@inline(never) func caught() { do { try failing(Token(9)) } catch { print("threw") } }
@inline(never) func run() {
  early(Token(1)); late(Token(2)); wrapped(Wrap(Token(3)))
  let g = Guard(Res(4)); print(look(g))
  unused(Token(5), Res(6))
  var t = Token(7); replace(&t, Token(8))
  caught()
  optional()
  early(Both(11))
  let owner = Owner(14); owner.token = Token(15)
  print(pass(Token(16)).n)
}
run()
print("end")
