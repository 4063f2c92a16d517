import KeyGateOS
import KeyGateProcess

/// The conversation with the desktop's notification service.
final class NoticeDisplay {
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
  private let records: NoticeRecords?
  private var ownRecord: Descriptor?

  init(_ records: NoticeRecords?) throws {
    self.records = records
    bus = try Bus(.session)
    try bus.subscribe(to: Self.service.service)
    let capabilities = try bus.call("GetCapabilities", at: Self.service).first?.items ?? []
    readsMarkup = capabilities.contains { $0.text == "body-markup" }
    // GNOME turns each newline into a space, and leaves Unicode's line separator alone.
    let server = try bus.call("GetServerInformation", at: Self.service).first?.text
    lineBreak = server == "gnome-shell" ? "\u{2028}" : "\n"
  }

  func follow(_ steps: Mailbox<Notice.Step>, cancelling cancellation: Cancellation) throws {
    // A desktop may have closed them itself, and call that an error.
    for abandoned in records?.abandoned ?? [] { try? close(abandoned) }
    while true {
      switch steps.takeAll().last {
      case nil: break
      case .show(let content): try show(content, isWaiting: true)
      case .end(let lastWord?): return try show(lastWord, isWaiting: false)
      case .end(nil):
        if id != 0 { try close(id) }
        return
      }
      while let signal = try bus.nextSignal() {
        if try isCancel(signal) { cancellation.cancel() }
      }
      waitForInput(on: [steps.descriptor.raw, bus.descriptor], for: nil)
    }
  }

  private func close(_ id: UInt32) throws {
    records?.remove(id)
    try bus.call("CloseNotification", at: Self.service, .unsigned(id))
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
    let shown = reply.first?.unsigned ?? 0
    if shown != id { ownRecord = records?.add(shown) }
    id = shown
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
