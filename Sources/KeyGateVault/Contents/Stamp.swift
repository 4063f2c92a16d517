import FoundationEssentials
import KeyGateKeys
import KeyGateOS

/// When one thing in the vault changed. Every machine puts stamps in the same order.
package struct Stamp: Hashable, Comparable, Sendable {
  /// Milliseconds since 1970, or next to nothing for what format 1 stored.
  package let time: Int64
  /// Tells apart changes of the same time.
  package let id: UInt32

  package static func < (left: Self, right: Self) -> Bool {
    (left.time, left.id) < (right.time, right.id)
  }
}

extension Stamp {
  /// Nil for what was stored with no time.
  package var date: Date? { time < 1000 ? nil : Date(timeIntervalSince1970: Double(time / 1000)) }

  /// A change comes after the one that it replaces, however wrong this machine's clock is.
  package init(at time: Int64, after replaced: Stamp?) {
    self.init(time: max(time, replaced.map { $0.time + 1 } ?? 0), id: .random(in: 0...UInt32.max))
  }

  /// Format 1 has no stamps. Two copies of such a vault must give one value the same stamp.
  package init(forUndated value: SecretBytes) throws {
    let id = try Digest.of(value).withUnsafeBytes {
      UInt32(bigEndian: $0.loadUnaligned(as: UInt32.self))
    }
    self.init(time: 0, id: id)
  }
}

/// A value of which the latest change counts.
package struct Stamped<Value: Equatable & Sendable>: Equatable, Sendable {
  package let value: Value
  package let stamp: Stamp

  package static func later(_ first: Self, _ second: Self) -> Self {
    first.stamp < second.stamp ? second : first
  }
}

extension Stamped {
  package init(_ value: Value, at time: Int64, replacing old: Self? = nil) {
    self.init(value: value, stamp: Stamp(at: time, after: old?.stamp))
  }
}

extension Engine {
  /// The time for a `Stamp`.
  package var stampTime: Int64 { Int64(now().wall * 1000) }
}
