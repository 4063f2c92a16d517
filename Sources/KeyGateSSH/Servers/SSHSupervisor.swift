import CForking
import CLinux
import Glibc
import KeyGateOS
import KeyGateProcess

/// Runs ssh, and serves the forwarded socket for as long as its connection lasts.
struct SSHSupervisor {
  private let ssh: pid_t
  private let signals: SignalRelay
  private let sockets: AgentSockets
  private let nothing: Descriptor

  init(
    starting path: [UInt8], _ arguments: [[UInt8]], _ signals: SignalRelay, _ sockets: AgentSockets
  )
    throws
  {
    self.signals = signals
    self.sockets = sockets
    nothing = try Descriptor(open("/dev/null", O_RDWR | O_CLOEXEC))
    // An ssh that goes to the background then becomes this process's child.
    try systemCall { keygate_adopt_orphans() }
    ssh = try StartingState.spawn(path, arguments: [Array("ssh".utf8)] + arguments, behind: signals)
      .start()
  }

  /// Returns ssh's status, as `waitpid` gives it.
  func run() -> Int32 {
    letGoOfInheritedDescriptors()
    let status = serveUntilSSHEnds()
    signals.discardPending()
    let background = backgroundConnections
    let successor = background.isEmpty ? -1 : keygate_fork()
    if successor == 0 { serve(whileAnyRuns: background) }
    if successor < 0 { sockets.remove() }
    return status
  }

  /// The other end of a pipe must see it close when ssh closes it. Prompts may need stderr.
  private func letGoOfInheritedDescriptors() {
    dup2(nothing.raw, STDIN_FILENO)
    dup2(nothing.raw, STDOUT_FILENO)
    for number in namesInFolder("/proc/self/fd").compactMap({ Int32($0) }) {
      if number > STDERR_FILENO, fcntl(number, F_GETFD) == 0 { close(number) }
    }
  }

  private func serveUntilSSHEnds() -> Int32 {
    while true {
      sockets.accept(at: waitForInput(on: sockets.descriptors + [signals.descriptor.raw], for: nil))
      if signals.passPending(to: ssh).contains(where: endingSignals.contains) { letSSHEnd() }
      var status: Int32 = 0
      while case let child = waitpid(-1, &status, WNOHANG | WUNTRACED), child > 0 {
        let isStopped = status & 0xff == 0x7f
        if !isStopped, child == ssh { return status }
        if !isStopped { sockets.noteEnd(of: child) }
        // The shell must see Ctrl-Z. It must not see the SIGSTOP that holds ssh while a PIN is typed.
        if isStopped, child == ssh, status >> 8 != SIGSTOP { kill(getpid(), SIGSTOP) }
      }
    }
  }

  /// A stopped ssh cannot end. If a PIN prompt stopped it, that prompt sees the signal and wakes it,
  /// once it has put the terminal back. ssh then undoes its own changes, in the right order.
  private func letSSHEnd() {
    _ = try? WaitLimit(timeout: .milliseconds(500)).retry {
      ProcessStatus(of: ssh)?.isStopped != true
    }
    kill(ssh, SIGCONT)
  }

  /// What `ssh -f` and ControlPersist leave running. Each can be read once its process has ended.
  private var backgroundConnections: [Descriptor] {
    guard waitpid(-1, nil, WNOHANG) >= 0 else { return [] }
    let adopted = SSHSessions(.marked(sockets.marks)).ids.filter {
      ProcessStatus(of: $0)?.parent == getpid()
    }
    return adopted.compactMap { try? Descriptor(keygate_pidfd_open($0)) }
  }

  private func serve(whileAnyRuns connections: [Descriptor]) -> Never {
    setsid()
    chdir("/")
    dup2(nothing.raw, STDERR_FILENO)
    sockets.forgetWorkers()
    var running = connections
    while !running.isEmpty, !signals.discardPending().contains(SIGTERM) {
      while case let child = waitpid(-1, nil, WNOHANG), child > 0 { sockets.noteEnd(of: child) }
      let ready = waitForInput(
        on: sockets.descriptors + running.map(\.raw) + [signals.descriptor.raw], for: nil)
      sockets.accept(at: ready)
      running.removeAll { ready.contains($0.raw) }
    }
    sockets.remove()
    _exit(0)
  }
}
