import KeyGateOS

/// A value in a D-Bus message, of the types that KeyGate meets.
enum BusValue {
  /// A string, or when it is read, an object path.
  case text(String)
  /// Only written.
  case byte(UInt8)
  case unsigned(UInt32)
  case signed(Int32)
  case flag(Bool)
  /// Only read.
  case descriptor(Descriptor)
  case container(Container, signature: String, [BusValue])
  /// A value of any other type. Only read.
  case other

  /// By the letter that sd-bus gives each.
  enum Container: Unicode.Scalar {
    case array = "a"
    case entry = "e"
    case structure = "r"
    case variant = "v"
  }

  var text: String? {
    guard case .text(let text) = self else { return nil }
    return text
  }

  var unsigned: UInt32? {
    guard case .unsigned(let number) = self else { return nil }
    return number
  }

  var flag: Bool? {
    guard case .flag(let flag) = self else { return nil }
    return flag
  }

  var items: [BusValue] {
    guard case .container(_, _, let items) = self else { return [] }
    return items
  }

  /// Of a dictionary of variants, such as an object's properties.
  subscript(key: String) -> BusValue? {
    items.first { $0.items.first?.text == key }?.items.last?.items.first
  }
}
