import FoundationEssentials
import Glibc
import KeyGateMessages
import KeyGateOS
import KeyGateProcess
import KeyGatePrompts
import KeyGateWire

/// The private socket that one `keygate ssh` forwards.
final class AgentSockets {
  private let settings: SSHSettings
  private let folder: String
  private let forwarded: Descriptor
  /// ssh forwards nothing unless it can reach an agent to log in with. This one only hangs up. It is
  /// not the forwarded socket, since a jump host may be given it.
  private let standIn: Descriptor
  private var workers = ConnectionWorkers()

  init(_ settings: SSHSettings) throws {
    self.settings = settings
    // A shared connection can outlast the runtime folder.
    folder = try makeTemporaryFolder(named: "keygate-ssh")
    forwarded = try Descriptor.listening(at: "\(folder)/agent", mode: 0o600)
    standIn = try Descriptor.listening(at: "\(folder)/stand-in", mode: 0o600)
  }

  var descriptors: [Int32] { [forwarded.raw, standIn.raw] }

  /// An ssh that has one of these in its arguments uses this connection.
  var marks: [String] { [folder] + [settings.controlPath].compactMap { $0 } }

  /// The user's arguments, and those that forward this socket.
  var arguments: [[UInt8]] {
    var options = ["ForwardAgent=\(folder)/agent"]
    if Descriptor.agent(at: settings.loginAgent) == nil {
      options.append("IdentityAgent=\(folder)/stand-in")
    }
    let sharing = settings.controlPath?.replacing("%", with: "%%") ?? "none"
    return settings.arguments.adding(options: options, flags: ["-A", "-S", sharing])
  }

  /// Takes the connections that wait at those of `descriptors` that are `ready`.
  func accept(at ready: [Int32]) {
    for listener in [forwarded, standIn] where ready.contains(listener.raw) {
      guard let channel = try? Channel(listener.accept()), listener === forwarded else { continue }
      workers.start(for: channel, closing: descriptors) { self.work(on: channel) }
    }
  }

  func noteEnd(of child: pid_t) { workers.noteEnd(of: child) }

  /// For a process that has forked, and so is not their parent.
  func forgetWorkers() { workers = ConnectionWorkers() }

  func remove() { try? FileManager.default.removeItem(atPath: folder) }

  /// It ends when ssh closes the connection.
  private func work(on channel: Channel) {
    let terminal = Terminal(borrowing: "/dev/tty")
    setsid()
    try? ServerConnection(channel, settings, folder: folder, marks: marks, ownTerminal: terminal)
      .serve()
  }
}
