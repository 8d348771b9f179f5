// Errors that leave initializers, loops, accessors and generic functions, with objects alive on the way.
class Res { var id: Int; init(_ i: Int) { id = i }; deinit { print("drop", id) } }
enum Oops: Error { case plain, with(Res) }
@inline(never) func check(_ i: Int) throws -> Int { if i < 0 { throw Oops.plain }; return i }
final class Half {
  let first: Res, second: Res
  init(_ i: Int) throws { first = Res(1); second = Res(try check(i)) }
  deinit { print("drop half") }
}
final class Child: Res {
  let extra: Res
  init?(maybe i: Int) { extra = Res(3); if i == 0 { return nil }; super.init(i); if i < 0 { return nil } }
}
struct Cell { var r: Res; var view: Res { _read { yield r } _modify { yield &r } } }
@inline(never) func renew(_ r: inout Res, _ i: Int) throws { r = Res(try check(i)) }
@inline(never) func owned(_ r: __owned Res, _ unused: Res, _ i: Int) throws -> Int { try check(i) + r.id }
@inline(never) func attempt<T, E: Error>(_ r: __owned Res, _ f: () throws(E) -> T) throws(E) -> T { try f() }
@inline(never) func search(_ all: [Res]) throws { for r in all { defer { print("saw", r.id) }; if r.id > 11 { throw Oops.with(r) } } }
@inline(never) func outcome(_ i: Int) -> Result<Res, any Error> { Result { Res(try check(i)) } }
@_transparent func both(_ i: Int, _ j: Int) throws -> (Res, Res) { (Res(try check(i)), Res(try check(j))) }
@inline(never) func run() {
  print((try? Half(2)) != nil); print((try? Half(-1)) != nil)
  print(Child(maybe: 0) != nil); print(Child(maybe: -4) != nil); print(Child(maybe: 5) != nil)
  var cell = Cell(r: Res(6))
  do { try renew(&cell.view, 7); try renew(&cell.view, -1) } catch { print("kept", cell.view.id) }
  print((try? owned(Res(8), cell.r, 1)) ?? -1); print((try? owned(Res(9), cell.r, -1)) ?? -1)
  print((try? attempt(Res(10)) { try check(-1) }) ?? -1)
  do { try search([Res(11), Res(12), Res(13)]) } catch Oops.with(let r) { print("found", r.id) } catch {}
  print((try? outcome(14).get())?.id ?? -1); print((try? outcome(-1).get())?.id ?? -1)
  print((try? both(15, -1))?.0.id ?? -1); print((try? both(16, 17))?.1.id ?? -1)
}
run()
print("end")
