import CLinux
import FoundationEssentials
import Glibc
import KeyGateMessages
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateWire

extension SSHAgent {
  /// Returns on a signal, and at logout.
  package func serve() throws {
    CoreDumps.forbidForGood()
    // Listening again makes this the process that the kernel names to clients.
    guard listen(Handover.socket, SOMAXCONN) == 0 else {
      throw KeyGateError(
        .usage, "--serve is for KeyGate itself to pass.",
        hint: #"Run `eval "$(keygate ssh-agent)"`."#)
    }
    let listener = try socket.adopt(Descriptor(Handover.socket), lock: Descriptor(Handover.lock))
    let held = HeldKeys(memory: try Descriptor(Handover.memory), folder: folder)
    let signals = try SignalRelay()
    let files = try FileWatch()
    files.add(runtime.path, for: FileWatch.entries)
    leaveStartersPlace()
    // libcrypto takes milliseconds to load, which each connection's process is then spared.
    _ = try sha256Bytes(Data())

    var workers = ConnectionWorkers()
    // However this process ends, its connections end with it. An upgrade does not end it.
    let end = Cancellation(watching: try Descriptor(keygate_pidfd_open(getpid())))
    let own = [listener.socket, listener.lock, signals.descriptor, files.descriptor].map(\.raw)
    while listener.isReachable {
      let ready = waitForInput(
        on: [listener.socket.raw, signals.descriptor.raw, files.descriptor.raw], for: nil)
      if signals.discardPending().contains(where: endingSignals.contains) { return }
      files.discardEvents()
      while case let child = waitpid(-1, nil, WNOHANG), child > 0 { workers.noteEnd(of: child) }
      guard ready.contains(listener.socket.raw) else { continue }
      // The connection waits meanwhile, and those that are open keep their processes.
      if wasUpgraded { Handover.become(keygate) }
      guard let channel = try? Channel(toAnyUser: listener.socket.accept(), limits: .narrow),
        [0, geteuid()].contains(channel.peerUser)
      else { continue }
      workers.start(for: channel, closing: own) {
        try? ClientConnection(channel, to: self, holding: held, until: end).serve()
      }
    }
  }

  private var wasUpgraded: Bool {
    let files = [keygate, "/proc/self/exe"].map { SSHSessions.status(of: $0) }
    return files[0]?.st_ino != files[1]?.st_ino
  }

  /// It may have been started by the ssh of some git command, and must not act for that repository.
  private func leaveStartersPlace() {
    chdir("/")
    for entry in byteStrings(in: keygate_environ()) where entry.starts(with: "GIT_".utf8) {
      unsetenv(Array(entry.prefix { $0 != UInt8(ascii: "=") }).cString)
    }
  }
}
