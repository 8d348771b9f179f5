// Existentials in buffers, references, boxes and metatypes, opened by transparent functions that are called twice.
protocol Sized { var size: Int { get }; static var unit: Int { get }; mutating func grow() }
protocol Named: AnyObject { var id: Int { get } }
protocol Source { func item() -> Res }
final class Res: Named, Sized {
  var id: Int; init(_ i: Int) { id = i }; deinit { print("drop", id) }
  var size: Int { id }; static var unit: Int { 1 }; func grow() { id += 100 }
}
struct Wide: Sized, Source {
  var a, b, c, d: Res
  var size: Int { a.id + d.id }; static var unit: Int { 4 }
  mutating func grow() { a = d }
  func item() -> Res { b }
}
struct Failure: Error { let r: Res }
@inline(never) func measure<T: Sized>(_ t: T) -> Int { t.size * T.unit }
@_transparent func size(_ s: any Sized) -> Int { s.size }
@_transparent func measured(_ s: any Sized) -> Int { measure(s) }
@_transparent func nested(_ s: any Sized) -> Int { size(s) &+ size(s) }
@_transparent func grown(_ s: inout any Sized) { s.grow() }
@_transparent func name(_ n: any Named) -> Int { n.id }
@_transparent func unit(_ t: any Sized.Type) -> Int { t.unit }
@_transparent func item(_ s: any Source) -> Any { s.item() }
@inline(never) func wide(_ i: Int) -> Wide { Wide(a: Res(i), b: Res(i + 1), c: Res(i + 2), d: Res(i + 3)) }
@inline(never) func cast(_ x: Any) -> Int { (x as? Res)?.id ?? (x as? any Sized)?.size ?? -1 }
@inline(never) func object(_ x: AnyObject) -> Int { if let n = x as? any Named { return n.id }; return -1 }
@inline(never) func error(_ e: any Error) -> Int { (e as? Failure)?.r.id ?? -1 }
@inline(never) func run() {
  var a: any Sized = Res(1), b: any Sized = wide(10)
  print(size(a), size(b), measured(a), measured(b), nested(a), nested(b))
  let kept = b
  grown(&a); grown(&b); print(size(a), size(b), size(kept))
  print(name(Res(2)), name(Res(3)), unit(Res.self), unit(Wide.self))
  print(cast(item(wide(20))), cast(item(wide(30))), cast(b), cast(0))
  print(object(Res(4)), error(Failure(r: Res(5))))
}
run()
print("end")
