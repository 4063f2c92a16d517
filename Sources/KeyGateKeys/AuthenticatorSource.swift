import KeyGateOS
import KeyGateProof

/// Opens the keys that it has listed.
package protocol KeyOpener: Sendable {
  /// `cancellation` ends this call, and every call on the key that it returns.
  func open(_ node: KeyNode, cancellation: Cancellation) throws -> any Authenticator
}

/// Where keys come from. The installed programs know only this machine's hidraw devices and pcscd.
package protocol AuthenticatorSource: KeyOpener {
  /// The keys that are plugged in. Cards are not among them.
  func attachedKeys() -> [KeyNode]
  /// Nil where nothing announces a new key.
  func makeArrivalMonitor() -> (any ArrivalMonitor)?
  /// Nil where there is no service for cards. Connecting can take a second, or throw `ReaderTrouble`.
  func cardReaders(_ cancellation: Cancellation) throws -> CardReaders?
}

extension AuthenticatorSource {
  package func cardReaders(_: Cancellation) throws -> CardReaders? { nil }
}

/// Wakes a wait when a key may have arrived.
package protocol ArrivalMonitor {
  /// Readable while there is news.
  var descriptor: Int32 { get }
  func discardEvents()
}
