import Glibc
import KeyGateHidraw
import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateSimulator

extension VirtualKey {
  /// Opens this key through real libfido2, for the calling thread.
  func openAuthenticator(_ cancellation: Cancellation) throws -> any Authenticator {
    let bus = OneKeyBus(key: self)
    return try LocalAuthenticators(on: bus).open(bus.scan()[0], cancellation: cancellation)
  }
}

private struct OneKeyBus: KeyBus {
  let key: VirtualKey

  func scan() -> [KeyNode] { [KeyNode(path: "virtual", product: "", plugID: "1")] }

  func open(_ node: KeyNode) throws(SystemError) -> Descriptor {
    guard let descriptor = key.connect() else { throw SystemError(ENODEV) }
    return try Descriptor(descriptor)
  }
}
