import Synchronization

/// One key's place on a desk: a USB device, its HID device and its hidraw node, laid out as
/// umockdev's preload library expects.
final class DeskSlot: Sendable {
  private let root: Directory
  private let number: Int
  private let ioctlSocket: String
  private let terminal = Mutex<String?>(nil)

  init(root: Directory, number: Int, ioctlSocket: String) {
    self.root = root
    self.number = number
    self.ioctlSocket = ioctlSocket
  }

  private var name: String { "hidraw\(number)" }
  private var usb: String { "devices/1-\(number + 1)" }

  var node: UmockdevDesk.Node? {
    terminal.withLock { $0.map { UmockdevDesk.Node(path: "/dev/\(name)", ptyPath: $0) } }
  }

  func connect(productName: Bytes) throws(SimulatorError) -> any Link {
    func hex(_ value: some BinaryInteger, _ width: Int) -> String {
      String(("00000000" + String(value, radix: 16, uppercase: true)).suffix(width))
    }
    let link = try TerminalLink { self.clear() }
    let hid = "\(usb)/0003:\(hex(HID.vendor, 4)):\(hex(HID.product, 4)).\(hex(number + 1, 4))"
    let hidraw = "\(hid)/hidraw/\(name)"
    let device = "240:\(number)"
    let identity = "HID_ID=0003:\(hex(HID.vendor, 8)):\(hex(HID.product, 8))\nHID_NAME="

    try root.write("sys/\(usb)/uevent", "DEVTYPE=usb_device\nSUBSYSTEM=usb\n".utf8)
    try root.write("sys/\(usb)/manufacturer", "KeyGate\n".utf8)
    try root.write("sys/\(usb)/product", productName + "\n".utf8)
    try root.link("sys/\(usb)/subsystem", to: "../../bus/usb")
    try root.write(
      "sys/\(hid)/uevent", Bytes(identity.utf8) + productName + "\nSUBSYSTEM=hid\n".utf8)
    try root.write("sys/\(hid)/report_descriptor", HID.reportDescriptor)
    try root.link("sys/\(hid)/subsystem", to: "../../../bus/hid")
    try root.write(
      "sys/\(hidraw)/uevent", "MAJOR=240\nMINOR=\(number)\nDEVNAME=\(name)\nSUBSYSTEM=hidraw\n".utf8
    )
    try root.write("sys/\(hidraw)/dev", "\(device)\n".utf8)
    try root.link("sys/\(hidraw)/subsystem", to: "../../../../../class/hidraw")
    try root.link("sys/\(hidraw)/device", to: "../..")
    try root.link("ioctl/dev/\(name)", to: ioctlSocket)
    try root.link("dev/.node/\(name)", to: device)
    try root.link("dev/\(name)", to: link.path)
    // Last, so that a program that finds the key finds all of it.
    try root.link("sys/class/hidraw/\(name)", to: "../../\(hidraw)")
    terminal.withLock { $0 = link.path }
    return link
  }

  private func clear() {
    terminal.withLock { $0 = nil }
    for path in ["sys/class/hidraw/\(name)", "dev/\(name)", "sys/\(usb)"] { root.remove(path) }
  }
}
