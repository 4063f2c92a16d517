import KeyGateModel
import KeyGateOS

/// The keys on a HID bus, spoken to through libfido2.
package struct HIDAuthenticators: AuthenticatorSource {
  private let bus: any KeyBus

  package init(on bus: any KeyBus = HidrawBus()) { self.bus = bus }

  package func attachedKeys() -> [KeyNode] { bus.scan() }

  package func open(_ node: KeyNode, cancellation: Cancellation) throws -> any Authenticator {
    try FidoDevice.open(node, on: bus, cancellation: cancellation)
  }

  package func makeArrivalMonitor() -> (any ArrivalMonitor)? { HotplugMonitor() }
}
