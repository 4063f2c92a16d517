import Glibc

/// The processes of the throw-away machine, which has a /proc of its own.
enum Processes {
  private static let services = ["keygated", "keygate-rulesd"]
  private static let agent = "keygate-agent"

  /// The names of the processes that some step has left behind. The agents and the listening
  /// services are meant to stay.
  static var strays: [String] {
    let younger = names(inFolder: "/proc").compactMap { pid_t($0) }.filter { $0 > getpid() }
    let running = younger.compactMap(status).filter { $0.state != "Z" && $0.name != agent }
    return running.filter { !(services.contains($0.name) && $0.parent == 1) }.map(\.name)
  }

  private static func status(of id: pid_t) -> (name: String, state: String, parent: Int?)? {
    let file = open("/proc/\(id)/stat", O_RDONLY)
    guard file >= 0 else { return nil }
    defer { close(file) }
    let bytes = [UInt8](unsafeUninitializedCapacity: 64) { buffer, count in
      count = max(0, read(file, buffer.baseAddress, buffer.count))
    }
    let fields = String(decoding: bytes, as: UTF8.self).words
    guard fields.count > 3 else { return nil }
    return (String(fields[1].dropFirst().dropLast()), fields[2], Int(fields[3]))
  }
}
