import KeyGateOS

/// A security key's identity that `ssh-add` sent, with its constraints.
package struct AddedKey: Codable, Equatable, Sendable {
  private enum Constraint: UInt8 {
    case lifetime = 1
    case confirm
    case named = 255
  }

  package var identity: SSHIdentity
  /// `-t`, as a `Moment.uptime`.
  private var end: Double?
  /// `-c`.
  package private(set) var needsConfirmation = false
  /// `-h`. Nil for a key that may go anywhere.
  package private(set) var destinations: [Destination]?
  /// `-S`: a library is to reach the key, and not libfido2.
  package private(set) var hasOtherProvider = false

  /// A key with no constraint.
  package init(_ identity: SSHIdentity) { self.identity = identity }

  /// Nil for any other kind of key. A constraint that is unknown, or comes twice, is an error.
  package init?(_ message: AgentMessage, at now: Moment) throws {
    var reader = SSHReader(message.fields)
    guard let identity = try SSHIdentity(reading: &reader) else { return nil }
    self.identity = identity
    while !reader.rest.isEmpty {
      switch Constraint(rawValue: try reader.byte()) {
      case .lifetime where end == nil: end = now.uptime + Double(try reader.number())
      case .confirm: needsConfirmation = true
      case .named: try readNamedConstraint(&reader)
      default: throw MalformedSSHData()
      }
    }
  }

  package func hasExpired(at now: Moment) -> Bool { end.map { $0 <= now.uptime } ?? false }

  private mutating func readNamedConstraint(_ reader: inout SSHReader) throws {
    switch try reader.text() {
    case "sk-provider@openssh.com" where !hasOtherProvider:
      hasOtherProvider = try reader.text().lowercased() != "internal"
    case "restrict-destination-v00@openssh.com" where destinations == nil:
      var list = try reader.nested()
      destinations = try list.items { try Destination(reading: &$0) }
    default: throw MalformedSSHData()
    }
  }
}
