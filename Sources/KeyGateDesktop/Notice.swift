import Glibc
import KeyGateOS
import KeyGateProcess

/// The one desktop notice of a request. It is best effort, and has a thread of its own, so that a
/// desktop that hangs holds up no request.
package struct Notice: Sendable {
  /// What the notice says.
  package struct Content: Sendable {
    /// It is shown after KeyGate's name.
    package let title: String
    package let lines: [String]
    /// Most desktops take it away after this long, even if this process is killed.
    package let lifetime: Duration

    package init(title: String, lines: [String], lifetime: Duration) {
      self.title = title
      self.lines = lines
      self.lifetime = lifetime
    }
  }

  enum Step {
    case show(Content)
    case end(leaving: Content?)
  }

  private let steps: Mailbox<Step>
  private let ended: Mailbox<Void>

  /// Whether a desktop would show one.
  package static var isAvailable: Bool { (try? NoticeDisplay(nil)) != nil }

  /// Nil where there is no desktop session. The Cancel button fires `cancellation`. In the
  /// `runtime` folder, each notice leaves word for the next to close it if need be.
  package init?(cancelling cancellation: Cancellation, runtime: PrivateFolder?) {
    let usualBus = (environmentBytes("XDG_RUNTIME_DIR") ?? []) + "/bus".utf8
    guard
      environmentBytes("DBUS_SESSION_BUS_ADDRESS") != nil || access(usualBus.cString, F_OK) == 0,
      let steps = try? Mailbox<Step>(), let ended = try? Mailbox<Void>()
    else { return nil }
    let thread = try? WorkerThread {
      try? NoticeDisplay(runtime.map(NoticeRecords.init)).follow(steps, cancelling: cancellation)
      ended.post(())
    }
    guard let thread else { return nil }
    thread.detach()
    self.steps = steps
    self.ended = ended
  }

  /// Shows `content` with a Cancel button, in place of what was shown.
  package func show(_ content: Content) { steps.post(.show(content)) }

  /// Takes the notice away, or turns it into `lastWord`, which has no button.
  package func end(leaving lastWord: Content? = nil) {
    steps.post(.end(leaving: lastWord))
    waitForInput(on: [ended.descriptor.raw], for: .milliseconds(500))
  }
}
