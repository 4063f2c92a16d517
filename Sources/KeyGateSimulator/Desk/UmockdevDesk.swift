import Glibc
import Synchronization

/// A private `/sys` and `/dev` in which unmodified programs find virtual keys.
///
/// Desks are independent of each other. Releasing one unplugs its keys and removes its files.
///
/// A node is a pseudo-terminal. A session's leader that has no terminal must open it with
/// `O_NOCTTY`, or it becomes that process's `/dev/tty` and unplugging sends SIGHUP.
package final class UmockdevDesk: Sendable {
  /// The device file of a key that is plugged in.
  package struct Node: Sendable, Equatable {
    /// `/dev/hidrawN`, as a child sees it. A key keeps its number on a desk.
    package let path: String
    /// The real file behind it, to lock or chmod. It changes at each replugging.
    package let ptyPath: String
  }

  package static var isAvailable: Bool { IoctlServer.isAvailable }

  /// The variables that put a child at this desk.
  package let environment: [String: String]
  private let root: Directory
  private let server: IoctlServer
  private let slots = Mutex<[(key: VirtualKey, slot: DeskSlot)]>([])

  package init() throws(SimulatorError) {
    server = try IoctlServer.shared.get()
    root = try Directory(temporary: "keygate-desk")
    environment = ["LD_PRELOAD": "libumockdev-preload.so.0", "UMOCKDEV_DIR": root.path]
    if geteuid() == 0 { chmod(root.path, 0o755) }
    for path in ["sys/class/hidraw", "sys/bus/usb/devices", "sys/bus/hid/devices", "dev"] {
      root.make(path)
    }
    try root.link("ioctl/_default", to: server.defaultSocket)
  }

  deinit { clear() }

  /// Plugs a key in here. From then on its own `unplug()` and `replug()` act on this desk.
  @discardableResult package func plug(_ key: VirtualKey) throws(SimulatorError) -> Node {
    try add(key)
    try key.plug()
    guard let node = node(of: key) else { throw SimulatorError("the key was unplugged") }
    return node
  }

  /// Gives a key a place here, and leaves it plugged in or unplugged as it is.
  package func add(_ key: VirtualKey) throws(SimulatorError) {
    let slot = slots.withLock { slots in
      if let known = slots.first(where: { $0.key === key }) { return known.slot }
      let slot = DeskSlot(root: root, number: slots.count, ioctlSocket: server.nodeSocket)
      slots.append((key, slot))
      return slot
    }
    try key.attach(ObjectIdentifier(slot)) { configuration throws(SimulatorError) in
      try slot.connect(productName: configuration.productName)
    }
  }

  /// Nil while the key is unplugged.
  package func node(of key: VirtualKey) -> Node? {
    slots.withLock { $0.first { $0.key === key }?.slot.node }
  }

  /// Removes this desk and what all desks share, for a process that is about to die by a signal.
  package func clearBeforeDying() {
    clear()
    server.root.remove()
  }

  private func clear() {
    for (key, slot) in slots.withLock({ $0 }) {
      key.detach(ObjectIdentifier(slot))
      key.unplug()
    }
    root.remove()
  }
}
