// Loops over standard library sequences whose layouts are not in the SIL file.
final class Res { let id: Int; init(_ i: Int) { id = i }; deinit { print("drop", id) } }
@inline(never) func strided() { for i in stride(from: 0, to: 5, by: 2) { print(Res(i).id) } }
@inline(never) func reversed() { for i in (1...2).reversed() { print(i) } }
@inline(never) func zipped() { for (i, j) in zip(1...2, 3..<5) { print(i + j) } }
@inline(never) func numbered(_ all: [Res]) { for (i, r) in all.enumerated() { print(i, r.id) } }
@inline(never) func letters(_ s: String) { for c in s { print(c) } }
@inline(never) func entries(_ d: [Int: Res]) { for (k, r) in d { print(k, r.id) } }
@inline(never) func open() { for i in 7... { if i > 8 { break }; print(i) } }
strided(); reversed(); zipped(); numbered([Res(10), Res(11)]); letters("ab"); entries([1: Res(12)]); open()
