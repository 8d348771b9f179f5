// Transparent generic functions whose type arguments change the meaning of their bodies once substituted.
final class Res { var id: Int; init(_ i: Int) { id = i }; deinit { print("drop", id) } }
protocol Source { associatedtype Item; static var tag: Int { get }; func item() -> Item }
protocol Named: AnyObject { var id: Int { get } }
extension Res: Source, Named { static var tag: Int { 7 }; func item() -> Int { id } }
struct Slot<T> { var value: T; var view: T { @_transparent _read { yield value } @_transparent _modify { yield &value } } }
@_transparent func copied<T>(_ t: T) -> T { let kept = t; return kept }
@_transparent func wrapped<T>(_ t: T) -> T? { t }
@_transparent func item<S: Source>(_ s: S) -> S.Item { let kept = s.item(); return kept }
@_transparent func tag<S: Source>(_ s: S) -> Int { S.tag }
@_transparent func name<N: Named>(_ n: N) -> Int { n.id }
@_transparent func erased<T>(_ t: T) -> Any { t }
@_transparent func isRes<T>(_ t: T) -> Bool { t is Res }
@_transparent func size<T>(_ t: T) -> Int { MemoryLayout<T>.size }
@_transparent func deferred<T>(_ t: T) -> () -> T { { t } }
@_transparent func swapped<A, B>(_ p: (A, B)) -> (B, A) { (p.1, p.0) }
@inline(never) func functions() { let r = Res(1); print(copied({ r.id })(), wrapped({ (i: Int) in i + r.id })!(1)) }
@inline(never) func metatypes() { print(copied(Res.self).tag, size(Int.self), wrapped(Int.self) != nil) }
@inline(never) func members() { print(item(Res(2)), tag(Res(3)), name(Res(4))) }
@inline(never) func erasures() { let a: Any = Res(5); print(isRes(erased(a)), isRes(erased(6)), isRes(a)) }
@inline(never) func erasedFunction() { print(isRes(erased({ 1 }))) }
@inline(never) func closures() { print(deferred(Res(7))().id, deferred(8)()) }
@inline(never) func tuples() { print(swapped((Res(9), 10)).0, copied((1, Res(11))).0, copied(()) == ()) }
@inline(never) func accessors() { var s = Slot(value: Res(12)); s.view = Res(13); print(s.value.id); var n = Slot(value: 1); n.view += 1; print(n.value) }
enum Action { case run(() -> Int), make(Res.Type), wait }
@inline(never) func isWaiting(_ a: Action) -> Bool { switch a { case .run: false; case .make: false; case .wait: true } }
@inline(never) func payloads() { let r = Res(14); print(isWaiting(.run { r.id }), isWaiting(.make(Res.self))) }
functions(); metatypes(); members(); erasures(); erasedFunction(); closures(); tuples(); accessors(); payloads()
