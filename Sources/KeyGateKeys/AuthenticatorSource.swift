import KeyGateOS
import KeyGateProof

/// Where keys come from. The installed programs know only this machine's hidraw devices.
package protocol AuthenticatorSource: Sendable {
  func attachedKeys() -> [KeyNode]
  /// `cancellation` ends this call, and every call on the key that it returns.
  func open(_ node: KeyNode, cancellation: Cancellation) throws -> any Authenticator
  /// Nil where nothing announces a new key.
  func makeArrivalMonitor() -> (any ArrivalMonitor)?
}

/// Wakes a wait when a key may have arrived.
package protocol ArrivalMonitor {
  /// Readable while there is news.
  var descriptor: Int32 { get }
  func discardEvents()
}
