import KeyGateHidraw
import KeyGateOS
import KeyGateProof

/// The keys on a HID bus, spoken to through libfido2.
package struct HIDAuthenticators: AuthenticatorSource {
  private let bus: any KeyBus
  private let hearsOfArrivals: Bool

  /// A sandbox cannot listen to udev, and finds a new key at its next look.
  package init(on bus: any KeyBus = HidrawBus(), hearsOfArrivals: Bool = true) {
    self.bus = bus
    self.hearsOfArrivals = hearsOfArrivals
  }

  package func attachedKeys() -> [KeyNode] { bus.scan() }

  package func open(_ node: KeyNode, cancellation: Cancellation) throws -> any Authenticator {
    try FidoDevice.open(node, on: bus, cancellation: cancellation)
  }

  package func makeArrivalMonitor() -> (any ArrivalMonitor)? {
    hearsOfArrivals ? HotplugMonitor() : nil
  }
}
