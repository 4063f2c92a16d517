import CLinux
import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator

// One packet each way: an action's words, then an exit status followed by text.

struct ControlServer {
  static let variable = "KEYGATE_SIM"

  let path: String
  let descriptor: Int32
  private let directory: Directory?

  /// Listens at `path`, or else in a private directory.
  init(path: String?) throws(SimulatorError) {
    directory = path == nil ? try Directory(temporary: "keygate-sim") : nil
    let path = path ?? "\(directory?.path ?? "")/control"
    let previous = umask(0o177)
    defer { umask(previous) }
    do {
      descriptor = try openSocket(at: path, to: "listen on") {
        bind($0, $1, $2) == 0 && listen($0, 16) == 0
      }
    } catch {
      directory?.remove()
      throw error
    }
    // The command may change directory.
    let absolute = realpath(path, nil)
    defer { free(absolute) }
    self.path = absolute.map { String(cString: $0) } ?? path
  }

  func serveOne(_ perform: (Control) -> Control.Reply) {
    let client = accept4(descriptor, nil, nil, Int32(SOCK_CLOEXEC.rawValue))
    guard client >= 0 else { return }
    defer { close(client) }
    let request = String(decoding: receivePacket(client, seconds: 2), as: UTF8.self)
    let control = try? Control(parsing: request.split(separator: " ").map(String.init))
    let reply = control.map(perform) ?? Control.Reply(status: 2, text: "unknown action")
    sendPacket(client, [reply.status] + reply.text.utf8)
  }

  func remove() {
    unlink(path)
    directory?.remove()
  }
}

enum ControlClient {
  /// Has a running keygate-sim perform an action, and returns the exit status.
  static func send(_ words: [String], to socket: String?) throws -> Int32 {
    guard let path = socket ?? getenv(ControlServer.variable).map({ String(cString: $0) }) else {
      throw UsageError("$KEYGATE_SIM is not set: run this under keygate-sim, or give --socket PATH")
    }
    let waits = try Control(parsing: words).action == .wait
    let deadline = Duration.monotonicNow + .seconds(30)
    while true {
      let server = try openSocket(at: path, to: "connect to") { connect($0, $1, $2) == 0 }
      defer { close(server) }
      sendPacket(server, Array(words.joined(separator: " ").utf8))
      let reply = receivePacket(server, seconds: 10)
      guard let status = reply.first else { throw SimulatorError("no answer from \(path.escaped)") }
      guard waits, status == 1, .monotonicNow < deadline else {
        let text = String(decoding: reply.dropFirst(), as: UTF8.self)
        if status == 0 { print(text, terminator: "") } else { complain(text) }
        return Int32(status)
      }
      usleep(10_000)
    }
  }
}

private func openSocket(
  at path: String, to action: String, _ use: (Int32, UnsafePointer<sockaddr>, socklen_t) -> Bool
) throws(SimulatorError) -> Int32 {
  var address = sockaddr_un()
  address.sun_family = sa_family_t(AF_UNIX)
  let action = "\(action) '\(path.escaped)'"
  // An empty path would name an abstract socket, which has no permissions.
  guard (1..<MemoryLayout.size(ofValue: address.sun_path)).contains(path.utf8.count) else {
    throw SimulatorError(cannot: action, code: path.isEmpty ? ENOENT : ENAMETOOLONG)
  }
  withUnsafeMutableBytes(of: &address.sun_path) { $0.copyBytes(from: path.utf8) }
  let descriptor = socket(AF_UNIX, Int32(SOCK_SEQPACKET.rawValue | SOCK_CLOEXEC.rawValue), 0)
  let code = withUnsafeBytes(of: &address) {
    let start = $0.baseAddress!.assumingMemoryBound(to: sockaddr.self)
    return descriptor >= 0 && use(descriptor, start, socklen_t($0.count)) ? 0 : errno
  }
  guard code == 0 else { throw SimulatorError(cannot: action, code: code) }
  return descriptor
}

private func sendPacket(_ socket: Int32, _ packet: [UInt8]) {
  _ = send(socket, packet, packet.count, Int32(MSG_NOSIGNAL))
}

private func receivePacket(_ socket: Int32, seconds: Int32) -> [UInt8] {
  guard !waitForInput(on: [socket], for: .seconds(seconds)).isEmpty else { return [] }
  return [UInt8](unsafeUninitializedCapacity: 16_384) {
    $1 = max(0, recv(socket, $0.baseAddress, $0.count, 0))
  }
}
