/// `state.json`: what changes with use. It is apart from the keys, which an unlock never rewrites.
package struct Ledger: StoredDocument, Equatable {
  /// A key's latest signature.
  package struct Use: Codable, Equatable, Sendable {
    /// The `KeyRecord.id`.
    package let key: String
    package let counter: UInt32
    package let time: Int64
    /// The `KeyNode.plugID` that answered.
    package let plug: String

    package init(key: String, counter: UInt32, time: Int64, plug: String) {
      self.key = key
      self.counter = counter
      self.time = time
      self.plug = plug
    }
  }

  package static let currentVersion = 1
  package static let remedy =
    "Delete it. It holds only attempts and counters, so keys and secrets stay."
  package var version = currentVersion
  package var attempts = Attempts()
  /// Most recent first. The order does not depend on the clock.
  package var uses: [Use] = []
  /// By `KeyRecord.id`, the shape of the PIN that each key last accepted.
  package var pinShapes: [String: PINShape]?

  package init() {}

  package var isSound: Bool { attempts.isSound }

  package func lastUse(of key: KeyRecord) -> Use? { uses.first { $0.key == key.id } }

  package mutating func record(_ use: Use) { uses = [use] + uses.filter { $0.key != use.key } }
}
