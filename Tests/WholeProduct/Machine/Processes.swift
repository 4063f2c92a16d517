import Glibc

/// The processes of the throw-away machine, which has a /proc of its own.
enum Processes {
  private static let services = ["keygated", "keygate-rulesd"]
  private static let agent = "keygate-agent"

  struct Status {
    let id: pid_t
    let name: String
    let state: String
    let parent: pid_t?
  }

  /// The processes that some step has left behind. The agents and the listening services are meant
  /// to stay.
  static var strays: [Status] {
    let younger = names(inFolder: "/proc").compactMap { pid_t($0) }.filter { $0 > getpid() }
    let running = younger.compactMap(status).filter { $0.state != "Z" && $0.name != agent }
    return running.filter { !($0.parent == 1 && (services.contains($0.name) || isSSHAgent($0))) }
  }

  private static func isSSHAgent(_ process: Status) -> Bool {
    start(of: "/proc/\(process.id)/cmdline").hasSuffix("ssh-agent\0--serve\0")
  }

  private static func start(of path: String) -> String {
    let file = open(path, O_RDONLY)
    guard file >= 0 else { return "" }
    defer { close(file) }
    let bytes = [UInt8](unsafeUninitializedCapacity: 64) { buffer, count in
      count = max(0, read(file, buffer.baseAddress, buffer.count))
    }
    return String(decoding: bytes, as: UTF8.self)
  }

  private static func status(of id: pid_t) -> Status? {
    let fields = start(of: "/proc/\(id)/stat").words
    guard fields.count > 3 else { return nil }
    let name = String(fields[1].dropFirst().dropLast())
    return Status(id: id, name: name, state: fields[2], parent: pid_t(fields[3]))
  }
}
