// All that `import KeyGateSimulator` gave at the last release. See Library.swift.

import KeyGate
import KeyGateSimulator

func virtualKey(_ key: VirtualKey) {
  let _: ([VirtualKey], String) -> KeyGateContext = KeyGateContext.init(virtualKeys:home:)

  let _: any (AnyObject & Sendable).Type = KeyGateSimulator.VirtualKey.self
  let _: (VirtualKey.Configuration) -> VirtualKey = VirtualKey.init(_:)
  let _: ((inout VirtualKey.Configuration) -> Void) -> VirtualKey = VirtualKey.init(configure:)
  let _: ReferenceWritableKeyPath<VirtualKey, VirtualKey.Configuration> = \.configuration
  let _: ReferenceWritableKeyPath<VirtualKey, Int> = \.pinTriesLeft
  let _: [KeyPath<VirtualKey, Bool>] = [\.isPluggedIn, \.isBlinking]
  let _: [KeyPath<VirtualKey, Int>] = [\.touchCount, \.pinCount]
  let _: () -> Bool = key.touch
  let _: [() -> Void] = [key.unplug, key.replug, key.clearRecord]
  let _: (Duration) -> Bool = key.waitUntilBlinking(timeout:)

  // Defaults, and results that may be dropped.
  VirtualKey().touch()
  key.waitUntilBlinking()
}

func configuration(_ configuration: VirtualKey.Configuration) {
  typealias Setting<Value> = WritableKeyPath<VirtualKey.Configuration, Value>
  let _: any Sendable.Type = VirtualKey.Configuration.self
  let _: () -> VirtualKey.Configuration = VirtualKey.Configuration.init
  let _: Setting<VirtualKey.Kind> = \.kind
  let _: Setting<VirtualKey.Touch> = \.touch
  let _: Setting<VirtualKey.Fingerprint> = \.fingerprint
  let _: [Setting<String?>] = [\.pin, \.seed]

  let _: any (CaseIterable & Hashable & Sendable).Type = VirtualKey.Kind.self
  let _: any (Equatable & Sendable).Type = VirtualKey.Touch.self
  let _: any (CaseIterable & Hashable & Sendable).Type = VirtualKey.Fingerprint.self
  let _: [VirtualKey.Touch] = [.never, .after(Duration.zero)]

  // A new case would break a caller's switch.
  switch configuration.kind {
  case .u2f, .ctap20, .ctap21: break
  }
  switch configuration.touch {
  case .now, .after, .manual, .decline, .timeOut: break
  }
  switch configuration.fingerprint {
  case .noSensor, .notEnrolled, .match, .miss, .blocked, .neverPresented: break
  }
}
