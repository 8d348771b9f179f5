// The stored properties of standard library types on 64-bit Linux, in order.
// A declaration in the file being read takes the place of one here.

typealias Void = ()
typealias AnyObject = Builtin.AnyObject
enum Never {}
protocol Error {}
protocol Actor : AnyObject {}

struct Bool { var _value: Builtin.Int1 }
struct Int { var _value: Builtin.Int64 }
struct UInt { var _value: Builtin.Int64 }
struct Int8 { var _value: Builtin.Int8 }
struct UInt8 { var _value: Builtin.Int8 }
struct Int16 { var _value: Builtin.Int16 }
struct UInt16 { var _value: Builtin.Int16 }
struct Int32 { var _value: Builtin.Int32 }
struct UInt32 { var _value: Builtin.Int32 }
struct Int64 { var _value: Builtin.Int64 }
struct UInt64 { var _value: Builtin.Int64 }
struct Int128 { var _value: Builtin.Int128 }
struct UInt128 { var _value: Builtin.Int128 }
struct Float16 { var _value: Builtin.FPIEEE16 }
struct Float { var _value: Builtin.FPIEEE32 }
struct Double { var _value: Builtin.FPIEEE64 }
struct Float80 { var _value: Builtin.FPIEEE80 }

struct UnownedSerialExecutor { var executor: Builtin.Executor }
struct Unmanaged<Instance> { unowned(unsafe) var _value: Instance }
struct ObjectIdentifier { let _value: Builtin.RawPointer }
struct OpaquePointer { var _rawValue: Builtin.RawPointer }
struct UnsafePointer<Pointee> { let _rawValue: Builtin.RawPointer }
struct UnsafeMutablePointer<Pointee> { let _rawValue: Builtin.RawPointer }
struct UnsafeRawPointer { let _rawValue: Builtin.RawPointer }
struct UnsafeMutableRawPointer { let _rawValue: Builtin.RawPointer }
struct UnsafeBufferPointer<Element> { let _position: UnsafePointer<Element>?, count: Int }
struct UnsafeMutableBufferPointer<Element> { let _position: UnsafeMutablePointer<Element>?, count: Int }
struct UnsafeRawBufferPointer { let _position, _end: UnsafeRawPointer? }
struct UnsafeMutableRawBufferPointer { let _position, _end: UnsafeMutableRawPointer? }
struct StaticString { var _startPtrOrData, _utf8CodeUnitCount: Builtin.Word, _flags: Builtin.Int8 }

enum Optional<Wrapped> { case none, some(Wrapped) }
struct _OptionalNilComparisonType {}
enum Result<Success, Failure> { case success(Success), failure(Failure) }
struct Range<Bound> { let lowerBound, upperBound: Bound }
struct ClosedRange<Bound> {
  let lowerBound, upperBound: Bound
  enum Index { case pastEnd, inRange(Bound) }
}
struct IndexingIterator<Elements> { let _elements: Elements; var _position: Elements.Index }

@_eagerMove struct Array<Element> { var _buffer: _ContiguousArrayBuffer<Element> }
@_eagerMove struct ContiguousArray<Element> { var _buffer: _ContiguousArrayBuffer<Element> }
struct ArraySlice<Element> { var _buffer: _SliceBuffer<Element> }
struct _ContiguousArrayBuffer<Element> { var _storage: __ContiguousArrayStorageBase }
struct _SliceBuffer<Element> {
  var owner: AnyObject
  let subscriptBaseAddress: UnsafeMutablePointer<Element>
  var startIndex: Int, endIndexAndFlags: UInt
}
struct _DependenceToken {}
struct _ArrayBody { var _storage: _SwiftArrayBodyStorage }
struct _SwiftArrayBodyStorage { var count: Int, _capacityAndFlags: UInt }
class __ContiguousArrayStorageBase { var countAndCapacity: _ArrayBody }
class _ContiguousArrayStorage<Element> : __ContiguousArrayStorageBase {}
class __EmptyArrayStorage : __ContiguousArrayStorageBase {}

enum Unicode { struct Scalar { var _value: UInt32 } }
struct Character { var _str: String }
@_eagerMove struct String { var _guts: _StringGuts }
struct _StringGuts { var _object: _StringObject }
struct _StringObject { var _countAndFlagsBits: UInt64, _object: Builtin.BridgeObject }
struct DefaultStringInterpolation { var _storage: String }

@_eagerMove struct Dictionary<Key, Value> {
  var _variant: Dictionary<Key, Value>._Variant
  struct _Variant { var object: _BridgeStorage<__RawDictionaryStorage> }
}
@_eagerMove struct Set<Element> {
  var _variant: Set<Element>._Variant
  struct _Variant { var object: _BridgeStorage<__RawSetStorage> }
}
struct _BridgeStorage<NativeClass> { var rawValue: Builtin.BridgeObject }
class __RawDictionaryStorage {}
class __RawSetStorage {}
