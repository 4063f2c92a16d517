import Glibc
import KeyGateOS

/// The one desktop notice of a request. It is best effort, and has a thread of its own, so that a
/// desktop that hangs holds up no request.
package struct Notice: Sendable {
  /// What the notice says.
  package struct Content: Sendable {
    /// It is shown after KeyGate's name.
    package let title: String
    package let lines: [String]
    /// It goes by itself after this long, even if this process is killed.
    package let lifetime: Duration

    package init(title: String, lines: [String], lifetime: Duration) {
      self.title = title
      self.lines = lines
      self.lifetime = lifetime
    }
  }

  fileprivate enum Step {
    case show(Content)
    case end(leaving: Content?)
  }

  private let steps: Mailbox<Step>
  private let ended: Mailbox<Void>

  /// Whether a desktop would show one.
  package static var isAvailable: Bool { (try? NoticeDisplay()) != nil }

  /// Nil where there is no desktop session. The Cancel button fires `cancellation`.
  package init?(cancelling cancellation: Cancellation) {
    let usualBus = (environmentBytes("XDG_RUNTIME_DIR") ?? []) + "/bus".utf8
    guard
      environmentBytes("DBUS_SESSION_BUS_ADDRESS") != nil || access(usualBus.cString, F_OK) == 0,
      let steps = try? Mailbox<Step>(), let ended = try? Mailbox<Void>()
    else { return nil }
    let thread = try? WorkerThread {
      try? NoticeDisplay().follow(steps, cancelling: cancellation)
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

/// The conversation with the desktop's notification service.
private final class NoticeDisplay {
  private static let service = Bus.Address(
    service: "org.freedesktop.Notifications", path: "/org/freedesktop/Notifications",
    interface: "org.freedesktop.Notifications")
  private static let cancelAction = "cancel"
  private static let normalUrgency: UInt8 = 1
  private static let criticalUrgency: UInt8 = 2

  private let bus: Bus
  private let readsMarkup: Bool
  private let lineBreak: String
  /// Zero until the notice has been shown.
  private var id: UInt32 = 0

  init() throws {
    bus = try Bus(.session)
    try bus.subscribe(to: Self.service.service)
    let capabilities = try bus.call("GetCapabilities", at: Self.service).first?.items ?? []
    readsMarkup = capabilities.contains { $0.text == "body-markup" }
    // GNOME turns each newline into a space, and leaves Unicode's line separator alone.
    let server = try bus.call("GetServerInformation", at: Self.service).first?.text
    lineBreak = server == "gnome-shell" ? "\u{2028}" : "\n"
  }

  func follow(_ steps: Mailbox<Notice.Step>, cancelling cancellation: Cancellation) throws {
    while true {
      switch steps.takeAll().last {
      case nil: break
      case .show(let content): try show(content, isWaiting: true)
      case .end(let lastWord?): return try show(lastWord, isWaiting: false)
      case .end(nil):
        if id != 0 { try bus.call("CloseNotification", at: Self.service, .unsigned(id)) }
        return
      }
      while let signal = try bus.nextSignal() {
        if try isCancel(signal) { cancellation.cancel() }
      }
      waitForInput(on: [steps.descriptor.raw, bus.descriptor], for: nil)
    }
  }

  private func isCancel(_ signal: BusMessage) throws -> Bool {
    guard signal.member == "ActionInvoked" else { return false }
    let values = try signal.readValues()
    return values.first?.unsigned == id && values.last?.text == Self.cancelAction
  }

  /// Any program can fake a press, so there is no button to approve.
  private func show(_ content: Notice.Content, isWaiting: Bool) throws {
    let actions: [BusValue] = isWaiting ? [.text(Self.cancelAction), .text("Cancel")] : []
    let hints = [
      // GNOME shows no other kind under Do Not Disturb or over a full-screen window, and otherwise
      // shows one line of it for four seconds.
      hint("urgency", "y", .byte(isWaiting ? Self.criticalUrgency : Self.normalUrgency)),
      // Without this, GNOME keeps a notice in its list until someone clears it.
      hint("transient", "b", .flag(!isWaiting)),
      hint("image-data", "(\(NoticeIcon.signature))", NoticeIcon.image(isWaiting ? .blue : .red)),
    ]
    let title = "KeyGate: \(content.title.dropLast(content.title.hasSuffix(".") ? 1 : 0))"
    let reply = try bus.call(
      "Notify", at: Self.service, .text("KeyGate"), .unsigned(id), .text("dialog-password"),
      .text(title), .text(body(of: content)), .container(.array, signature: "s", actions),
      .container(.array, signature: "{sv}", hints),
      .signed(Int32(content.lifetime.wholeSeconds * 1000)))
    id = reply.first?.unsigned ?? 0
  }

  private func hint(_ name: String, _ type: String, _ value: BusValue) -> BusValue {
    .container(
      .entry, signature: "sv", [.text(name), .container(.variant, signature: type, [value])])
  }

  private func body(of content: Notice.Content) -> String {
    let text = content.lines.map(\.trimmed).joined(separator: lineBreak)
    guard readsMarkup else { return text }
    let entities: [Unicode.Scalar: String] = ["&": "&amp;", "<": "&lt;", ">": "&gt;"]
    return text.unicodeScalars.map { entities[$0] ?? String($0) }.joined()
  }
}
