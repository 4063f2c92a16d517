import KeyGateHidraw
import KeyGateOS
import KeyGateProof

/// The keys on a HID bus and the cards on readers, spoken to through libfido2.
package struct LocalAuthenticators: AuthenticatorSource {
  package typealias ConnectToCards = @Sendable (Cancellation) throws -> (any CardService)?

  private let bus: any KeyBus
  private let hearsOfArrivals: Bool
  private let cardService: ConnectToCards

  /// This machine's own.
  package init() { self.init(on: HidrawBus(), cardService: PCSCService.connect) }

  /// A sandbox cannot listen to udev, and finds a new key at its next look.
  package init(
    on bus: any KeyBus, hearsOfArrivals: Bool = true,
    cardService: @escaping ConnectToCards = { _ in nil }
  ) {
    self.cardService = cardService
    self.bus = bus
    self.hearsOfArrivals = hearsOfArrivals
  }

  package func attachedKeys() -> [KeyNode] { bus.scan() }

  package func open(_ node: KeyNode, cancellation: Cancellation) throws -> any Authenticator {
    try FidoDevice.open(node, cancellation: cancellation) {
      try HIDLink(to: node, on: bus, cancellation: cancellation)
    }
  }

  package func cardReaders(_ cancellation: Cancellation) throws -> CardReaders? {
    try cardService(cancellation).map(CardReaders.init)
  }

  package func makeArrivalMonitor() -> (any ArrivalMonitor)? {
    hearsOfArrivals ? HotplugMonitor() : nil
  }
}
