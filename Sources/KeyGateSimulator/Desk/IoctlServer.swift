import Glibc
import KeyGate
import KeyGateOS

/// libumockdev, answering hidraw's ioctls for every desk in the process.
///
/// Each `UMockdevTestbed` changes the environment and leaves its sockets open for good, so only
/// one is made. All keys have the same report descriptor, and their nodes share its socket.
struct IoctlServer: Sendable {
  private typealias New = @convention(c) () -> OpaquePointer
  private typealias GetRoot = @convention(c) (OpaquePointer) -> UnsafeMutablePointer<CChar>
  private typealias LoadIoctl =
    @convention(c) (
      OpaquePointer, UnsafePointer<CChar>, UnsafePointer<CChar>, OpaquePointer?
    ) -> Int32

  private static let functions: (new: New, getRoot: GetRoot, loadIoctl: LoadIoctl)? = {
    guard let library = SharedLibrary("libumockdev.so.0"),
      let new = library.function("umockdev_testbed_new", as: New.self),
      let getRoot = library.function("umockdev_testbed_get_root_dir", as: GetRoot.self),
      let loadIoctl = library.function("umockdev_testbed_load_ioctl", as: LoadIoctl.self)
    else { return nil }
    return (new, getRoot, loadIoctl)
  }()

  static var isAvailable: Bool { functions != nil }
  static let shared = Result(catching: start)

  let root: Directory
  var nodeSocket: String { "\(root.path)/ioctl/dev/hidraw" }
  var defaultSocket: String { "\(root.path)/ioctl/_default" }

  private static func start() throws(SimulatorError) -> IoctlServer {
    guard let functions else {
      throw SimulatorError("umockdev is not installed (on Debian: apt install umockdev)")
    }
    // libumockdev aborts where it cannot make its directory.
    try Directory(temporary: "keygate").remove()
    let outer = getenv("UMOCKDEV_DIR").map { String(cString: $0) }
    let testbed = functions.new()
    if let outer { setenv("UMOCKDEV_DIR", outer, 1) } else { unsetenv("UMOCKDEV_DIR") }
    let path = functions.getRoot(testbed)
    defer { free(path) }
    let server = IoctlServer(root: Directory(path: String(cString: path)))
    atexit { try? IoctlServer.shared.get().root.remove() }

    func hex(_ bytes: Bytes) -> String {
      bytes.map { ($0 < 16 ? "0" : "") + String($0, radix: 16, uppercase: true) }.joined()
    }
    let size = hex(withUnsafeBytes(of: UInt32(HID.reportDescriptor.count)) { Bytes($0) })
    let descriptor = hex(HID.reportDescriptor.padded(to: 4096))
    try server.root.write(
      "replies", "HIDIOCGRDESCSIZE 0 \(size)\nHIDIOCGRDESC 0 \(size)\(descriptor)\n".utf8)
    guard functions.loadIoctl(testbed, "/dev/hidraw", "\(server.root.path)/replies", nil) != 0
    else {
      throw SimulatorError("umockdev refused the hidraw ioctls")
    }
    // Root may start a child as another user; the node's own mode then decides.
    if geteuid() == 0 {
      for path in ["", "/ioctl", "/ioctl/dev"] { chmod(server.root.path + path, 0o755) }
      for path in [server.nodeSocket, server.defaultSocket] { chmod(path, 0o666) }
    }
    return server
  }
}
