import Glibc

/// A descriptor that never blocks, and all that has been read from it.
final class Stream {
  let descriptor: Int32
  private(set) var isOpen = true
  private var bytes: [UInt8] = []

  init(_ descriptor: Int32) {
    self.descriptor = descriptor
    _ = fcntl(descriptor, F_SETFL, O_NONBLOCK)
  }

  deinit { close(descriptor) }

  static func pipe() throws -> (reader: Stream, writer: Int32) {
    var ends: [Int32] = [-1, -1]
    guard Glibc.pipe(&ends) == 0 else { throw RigError("cannot make a pipe") }
    for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
    return (Stream(ends[0]), ends[1])
  }

  var text: String {
    drain()
    return String(decoding: bytes, as: UTF8.self)
  }

  func drain() {
    withUnsafeTemporaryAllocation(of: UInt8.self, capacity: 65536) { buffer in
      while isOpen {
        let count = read(descriptor, buffer.baseAddress, buffer.count)
        guard count >= 0 else { return }
        bytes.append(contentsOf: UnsafeBufferPointer(rebasing: buffer[..<count]))
        isOpen = count > 0
      }
    }
  }
}

/// A pseudo-terminal that remembers how it was set at first.
final class Terminal {
  let path: String
  let screen: Stream
  private let device: Int32
  private var original = termios()

  init() throws {
    screen = Stream(open("/dev/ptmx", O_RDWR | O_CLOEXEC | O_NOCTTY))
    // Swift's Glibc has neither unlockpt nor ptsname. These are the requests behind them.
    let unlock: UInt = 0x4004_5431
    let getNumber: UInt = 0x8004_5430
    var isLocked = Int32(0)
    var number = Int32(0)
    var size = winsize(ws_row: 24, ws_col: 400, ws_xpixel: 0, ws_ypixel: 0)
    guard ioctl(screen.descriptor, unlock, &isLocked) == 0,
      ioctl(screen.descriptor, getNumber, &number) == 0,
      ioctl(screen.descriptor, UInt(TIOCSWINSZ), &size) == 0
    else { throw RigError("cannot open a pseudo-terminal") }
    path = "/dev/pts/\(number)"
    device = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY)
    tcgetattr(device, &original)
  }

  deinit { close(device) }

  var isAsFound: Bool {
    var mode = termios()
    tcgetattr(device, &mode)
    return mode.c_lflag == original.c_lflag && mode.c_iflag == original.c_iflag
      && mode.c_oflag == original.c_oflag
  }
}
