import KeyGateOS
import KeyGateProof

/// Where HID keys are found. The installed programs know only `HidrawBus`.
package protocol KeyBus: Sendable {
  func scan() -> [KeyNode]
  /// A descriptor that reads and writes HID reports, as a hidraw node does.
  func open(_ node: KeyNode) throws(SystemError) -> Descriptor
}
