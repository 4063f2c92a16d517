import CVirtualKey
import Glibc

/// A HID device in the kernel, which gives it a real hidraw node.
final class UHIDLink: Link {
  let descriptor: Int32

  init(_ configuration: VirtualKey.Configuration) throws(SimulatorError) {
    let device = open("/dev/uhid", O_RDWR | O_CLOEXEC | O_NONBLOCK)
    guard device >= 0 else { throw SimulatorError(cannot: "open /dev/uhid") }
    descriptor = device
    let name = configuration.productName
    let layout = HID.reportDescriptor
    guard
      keygate_uhid_create(
        device, name, name.count, HID.vendor, HID.product, layout, UInt8(layout.count))
    else { throw SimulatorError(cannot: "create a uhid device") }
  }

  deinit { close(descriptor) }

  func receive() -> Reception {
    var report = Bytes.zeros(HID.reportSize)
    return keygate_uhid_output(descriptor, &report) ? .report(report) : .nothing
  }

  func send(_ report: Bytes) { keygate_uhid_input(descriptor, report, report.count) }
  func hangUp() { keygate_uhid_destroy(descriptor) }
}
