import Glibc
import KeyGateOS

/// The one owner of an `sd_bus_message`.
final class BusMessage {
  let handle: OpaquePointer
  private let library: SDBus

  init(_ handle: OpaquePointer, _ library: SDBus) {
    self.handle = handle
    self.library = library
  }

  deinit { _ = library.messageUnref(handle) }

  var path: String { library.getPath(handle).map(String.init(cString:)) ?? "" }
  var member: String { library.getMember(handle).map(String.init(cString:)) ?? "" }

  /// A broadcast arrives only from a sender that was subscribed to. Anyone can send the other kind.
  var isBroadcast: Bool { library.getDestination(handle) == nil }

  func append(_ value: BusValue) throws {
    switch value {
    case .text(let text):
      try SDBus.check(text.withCString { library.appendBasic(handle, Self.letter("s"), $0) })
    case .byte(let number): try append(number, as: "y")
    case .unsigned(let number): try append(number, as: "u")
    case .signed(let number): try append(number, as: "i")
    case .flag(let flag): try append(Int32(flag ? 1 : 0), as: "b")
    case .container(let kind, let signature, let items):
      try SDBus.check(library.openContainer(handle, Self.letter(kind.rawValue), signature))
      try items.forEach(append)
      try SDBus.check(library.closeContainer(handle))
    case .descriptor, .other: throw SystemError(EINVAL)
    }
  }

  /// Every value up to the end of the message, or of the container that is being read.
  func readValues() throws -> [BusValue] {
    var values: [BusValue] = []
    var type: CChar = 0
    var contents: SDBus.Text = nil
    while try SDBus.check(library.peekType(handle, &type, &contents)) > 0 {
      let signature = contents.map(String.init(cString:)) ?? ""
      values.append(try readValue(of: Unicode.Scalar(UInt8(type)), containing: signature))
    }
    return values
  }

  private func readValue(of type: Unicode.Scalar, containing signature: String) throws -> BusValue {
    if let kind = BusValue.Container(rawValue: type) {
      try SDBus.check(library.enterContainer(handle, Self.letter(type), signature))
      let items = try readValues()
      try SDBus.check(library.exitContainer(handle))
      return .container(kind, signature: signature, items)
    }
    switch type {
    case "s", "o":
      return .text(try read(type, into: SDBus.Text.none).map(String.init(cString:)) ?? "")
    case "u": return .unsigned(try read(type, into: 0))
    case "b": return .flag(try read(type, into: Int32(0)) != 0)
    case "h":
      let borrowed = try read(type, into: Int32(-1))
      return .descriptor(try Descriptor(fcntl(borrowed, F_DUPFD_CLOEXEC, 3)))
    default:
      try SDBus.check(library.skip(handle, nil))
      return .other
    }
  }

  private func append(_ number: some FixedWidthInteger, as type: Unicode.Scalar) throws {
    _ = try withUnsafeBytes(of: number) {
      try SDBus.check(library.appendBasic(handle, Self.letter(type), $0.baseAddress))
    }
  }

  private func read<Value: BitwiseCopyable>(_ type: Unicode.Scalar, into empty: Value) throws
    -> Value
  {
    var value = empty
    try SDBus.check(library.readBasic(handle, Self.letter(type), &value))
    return value
  }

  private static func letter(_ type: Unicode.Scalar) -> CChar { CChar(type.value) }
}
