import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

extension Clipboard {
  /// Leaves a process that clears `value` after `usualTime`, or at once when it is told to end, as
  /// at logout. This process must have no other thread at work.
  package func clearLater(_ value: SecretBytes, notingIn runtime: PrivateFolder?) throws {
    // Copying the same value again starts the time again, so only the latest timer acts.
    let latest = runtime.map { PrivateFile(folder: $0, name: "clipboard") }
    let mark = randomBytes(16)
    try? mark.withUnsafeBytes { try latest?.replace(with: $0) }
    let deadline = ContinuousClock.now + Self.usualTime
    _ = try forkWorker {
      Self.leaveCaller()
      let signals = try? HeldSignals(endingSignals)
      // A wait stands still while the machine sleeps, and the clock does not.
      while .now < deadline,
        waitForInput(on: [signals?.descriptor.raw ?? -1], for: min(deadline - .now, .seconds(1)))
          .isEmpty
      {}
      let latestMark = try? latest?.read(limit: mark.count)
      if latestMark == nil || latestMark == Array(mark) { _ = try? clear(ifHolding: value) }
    }
  }

  /// Lets go of the caller's terminal, folder and pipes, so that nobody waits for this process.
  private static func leaveCaller() {
    setsid()
    _ = chdir("/")
    let nothing = open("/dev/null", O_RDWR)
    for stream in Int32(0)...2 { dup2(nothing, stream) }
    close(nothing)
    closefrom(3)
  }
}
