import Glibc
import KeyGate
import KeyGateHidraw
import KeyGateKeys
import KeyGateOS
import KeyGateProof

extension KeyGateContext {
  /// A context that sees only `virtualKeys`, through real libfido2, and keeps its files under
  /// `home`, an absolute path. The user's own keys and files are never reached.
  public init(virtualKeys: [VirtualKey], home: String) {
    self.init(source: LocalAuthenticators(virtualKeys: virtualKeys)) { try Locations(home: home) }
  }
}

extension LocalAuthenticators {
  package init(virtualKeys: [VirtualKey], reader: VirtualReader? = nil) {
    self.init(on: VirtualBus(keys: virtualKeys), cardService: { _ in reader })
  }
}

extension Locations {
  package init(home: String) throws {
    // A relative home would be passed over in favour of the user's real one.
    guard home.first == "/" else {
      throw KeyGateError(
        .usage, "The home \(home.quoted) is a relative path.", hint: "Give an absolute one.")
    }
    self = try .user { $0 == "HOME" ? home : nil }
  }
}

/// Keys in this process, reached over socket pairs.
package struct VirtualBus: KeyBus {
  private let keys: [VirtualKey]

  package init(keys: [VirtualKey]) { self.keys = keys }

  package func scan() -> [KeyNode] { keys.indices.compactMap(node) }

  package func open(_ wanted: KeyNode) throws(SystemError) -> Descriptor {
    guard let index = keys.indices.first(where: { node($0) == wanted }),
      let descriptor = keys[index].connect()
    else { throw SystemError(ENODEV) }
    return try Descriptor(descriptor)
  }

  private func node(_ index: Int) -> KeyNode? {
    guard keys[index].isPluggedIn else { return nil }
    return KeyNode(
      path: "virtual\(index)",
      product: String(decoding: keys[index].configuration.productName, as: UTF8.self),
      plugID: "virtual\(index)")
  }
}
