import KeyGateOS
import KeyGateProcess

/// Tells when this user leaves the machine.
package final class LoginMonitor {
  /// What logind announced.
  package enum Event: Sendable {
    case screenLocked
    case loggedOut
    /// The machine suspends once the handler has returned.
    case willSleep
    case didWake
  }

  private let logind: Logind
  private let handle: (Event) -> Void
  /// logind sends no signal when a session with no seat starts to close, but it rewrites a file.
  private let sessionFiles: FileWatch
  private var sessions: Set<Logind.Session>
  private var sleepDelay: Descriptor?

  /// Calls `handle` on a thread of its own from now on. Without logind it never does.
  package static func start(_ handle: @escaping @Sendable (Event) -> Void) throws {
    let started = try Mailbox<Void>()
    try WorkerThread {
      let monitor = try? LoginMonitor(handle)
      started.post(())
      // Once the bus has gone, no locked screen could be heard of any more.
      do { try monitor?.run() } catch { handle(.loggedOut) }
    }.detach()
    waitForInput(on: [started.descriptor.raw], for: .seconds(1))
  }

  private init(_ handle: @escaping (Event) -> Void) throws {
    self.handle = handle
    logind = try Logind()
    try logind.bus.subscribe(to: Logind.service)
    sessionFiles = try FileWatch()
    sessionFiles.add("/run/systemd/sessions", for: FileWatch.entries)
    sessions = (try? logind.sessions()) ?? []
    sleepDelay = try? logind.delaySleep()
  }

  private func run() throws {
    while true {
      while let signal = try logind.bus.nextSignal() {
        if signal.isBroadcast { try react(to: signal) }
      }
      let ready = waitForInput(on: [logind.bus.descriptor, sessionFiles.descriptor.raw], for: nil)
      guard ready.contains(sessionFiles.descriptor.raw) else { continue }
      sessionFiles.discardEvents()
      checkSessions()
    }
  }

  private func react(to signal: BusMessage) throws {
    let values = try signal.readValues()
    let isOwnSession = sessions.contains { $0.path == signal.path }
    switch signal.member {
    case "PrepareForSleep" where values.first?.flag == true:
      handle(.willSleep)
      sleepDelay = nil
    case "PrepareForSleep":
      sleepDelay = try? logind.delaySleep()
      handle(.didWake)
    case "Lock" where isOwnSession: handle(.screenLocked)
    case "PropertiesChanged" where isOwnSession:
      // GNOME and KDE lock without the signal, and then set this.
      if values.contains(where: { $0["LockedHint"]?.flag == true }) { handle(.screenLocked) }
      checkSessions()
    case "SessionNew", "SessionRemoved": checkSessions()
    default: break
    }
  }

  /// The end of an SSH login is no logout while another session remains.
  private func checkSessions() {
    guard let current = try? logind.sessions() else { return }
    let ended = sessions.subtracting(current)
    sessions = current
    guard !ended.isEmpty, current.isEmpty || ended.contains(where: \.hasSeat) else { return }
    handle(.loggedOut)
  }
}
