import Glibc
import KeyGateOS
import KeyGateProof

/// Finds keys through sysfs. libfido2's own list hides the keys that it may not open, and
/// telling those apart from "no key" is the point.
package struct HidrawBus: KeyBus {
  package init() {}

  package func scan() -> [KeyNode] {
    namesInFolder("/sys/class/hidraw").compactMap { name in
      let device = "/sys/class/hidraw/\(name)/device"
      var status = stat()
      guard let descriptor = contentsOfSmallFile("\(device)/report_descriptor"),
        Self.isFido(reportDescriptor: descriptor), stat("/dev/\(name)", &status) == 0
      else { return nil }
      let changed = status.st_ctim
      return KeyNode(
        path: "/dev/\(name)", product: Self.product(of: device),
        plugID: "\(name):\(status.st_ino):\(changed.tv_sec).\(changed.tv_nsec)")
    }
  }

  package func open(_ node: KeyNode) throws(SystemError) -> Descriptor {
    try Descriptor(Glibc.open(node.path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK))
  }

  /// Walks the descriptor's items for the FIDO usage page, 0xF1D0.
  package static func isFido(reportDescriptor: [UInt8]) -> Bool {
    var rest = reportDescriptor[...]
    while let prefix = rest.popFirst() {
      let size = [0, 1, 2, 4][Int(prefix & 3)]
      let value = rest.prefix(size).reversed().reduce(0) { $0 << 8 | UInt32($1) }
      if prefix & 0xfc == 0x04, value == 0xf1d0 { return true }
      rest = rest.dropFirst(size)
    }
    return false
  }

  /// The USB product string lies one or two levels up. Other buses have only the HID name.
  private static func product(of device: String) -> String {
    for level in ["..", "../.."] {
      if let name = contentsOfSmallFile("\(device)/\(level)/product") {
        return String(decoding: name, as: UTF8.self).trimmed
      }
    }
    let field = "HID_NAME="
    let line = textLines(of: contentsOfSmallFile("\(device)/uevent") ?? []).first {
      $0.hasPrefix(field)
    }
    return line?.dropFirst(field.count).trimmed ?? ""
  }
}
