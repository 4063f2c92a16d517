import FoundationEssentials
import KeyGateOS
import KeyGateProof

/// A message from a child, which may have been taken over. It is a flat list of fields in a fixed
/// order. Each is read with a limit on its size, and anything else is `Garbled`.
package struct Fields {
  /// The child sent something other than what was due.
  package struct Garbled: DescribedError {
    package init() {}
    package var error: KeyGateError { .sandboxFailed("sent what it may not") }
  }

  private var rest: ArraySlice<SecretBytes>

  package init(_ parts: [SecretBytes]) { rest = parts[...] }

  package var isAtEnd: Bool { rest.isEmpty }

  package mutating func secret(atMost limit: Int) throws -> SecretBytes {
    guard let field = rest.popFirst(), field.count <= limit else { throw Garbled() }
    return field
  }

  package mutating func data(atMost limit: Int) throws -> Data {
    try secret(atMost: limit).withUnsafeBytes { Data($0) }
  }

  package mutating func text(atMost limit: Int) throws -> String {
    try secret(atMost: limit).unprotectedText
  }

  /// In decimal.
  package mutating func number(in range: ClosedRange<Int>) throws -> Int {
    guard let number = Int(try text(atMost: 10)), range.contains(number) else { throw Garbled() }
    return number
  }

  package mutating func flag() throws -> Bool { try number(in: 0...1) == 1 }

  /// One case of an enum, by its name.
  package mutating func word<Word: RawRepresentable<String>>() throws -> Word {
    guard let word = Word(rawValue: try text(atMost: 32)) else { throw Garbled() }
    return word
  }

  /// An empty field stands for nil.
  package mutating func optional<Value>(_ read: (inout Fields) throws -> Value) throws -> Value? {
    guard rest.first?.count == 0 else { return try read(&self) }
    rest.removeFirst()
    return nil
  }

  /// A code, a cause, a message and a hint. A child cannot speak for the store or the attempts.
  package mutating func error() throws -> KeyGateError {
    let code: KeyGateError.Code = try word()
    guard ![.nothingEnrolled, .lockedOut, .storeUnwritable].contains(code) else { throw Garbled() }
    let cause: KeyGateError.Cause? = try optional { try $0.word() }
    return try KeyGateError(code, text(atMost: 2048), hint: text(atMost: 2048), cause: cause)
  }
}
