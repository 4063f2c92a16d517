/// CTAPHID on a key's thread: one transaction at a time, with keepalives and cancellation.
final class Transport {
  enum Activity: UInt8 {
    case processing = 1
    case awaitingTouch = 2
  }

  private let port: Port
  private var assembler = Assembler()
  private var lastChannel: UInt32 = 0
  /// The channel that is owed a reply.
  private var owner: Bytes?
  /// An INIT that cut a transaction short.
  private var interruption: Call?
  private var hungAt: VirtualKey.Command?
  private var hasHung = false
  /// The CANCELs that have come during this transaction.
  private var cancels = 0
  /// Until then, the key answers all but INIT with "channel busy".
  var busyUntil = Duration.zero
  private var lastKeepalive = Duration.zero

  init(port: Port) { self.port = port }

  private var configuration: VirtualKey.Configuration { port.memory.configuration }

  private var isSilent: Bool {
    switch configuration.responsiveness {
    case .hung: true
    case .hangs(let command): hungAt == command
    case .normal, .busy: hasHung
    }
  }

  /// Serves until the key is unplugged. `answer` gives the reply to a CTAP2 or U2F message.
  func serve(answer: (Call) -> Bytes) {
    while port.isOpen {
      guard let call = interruption.take() ?? receive(until: nil) else { continue }
      let message = call.message
      owner = message.channel
      cancels = 0
      switch message.code {
      case .cancel: port.stopBlinking()
      case .initialize: initialize(call)
      case _ where configuration.responsiveness == .busy || .monotonicNow < busyUntil:
        send(.error(.channelBusy, on: message.channel))
      case .ping: reply(to: call, message.payload)
      case .wink: reply(to: call, [])
      case .cbor where configuration.kind != .u2f: reply(to: call, answer(call))
      case .u2f: reply(to: call, answer(call))
      case .powerUp where configuration.isCard: reply(to: call, answer(call))
      default: send(.error(.invalidCommand, on: message.channel))
      }
    }
  }

  /// The key answers nothing more until it is replugged.
  func hang() { hasHung = true }

  /// Says at once what the key is doing.
  func announce(_ activity: Activity) {
    lastKeepalive = .monotonicNow
    if let owner { send(Message(channel: owner, code: .keepalive, payload: [activity.rawValue])) }
  }

  /// Attends to the host in mid-transaction, until `deadline` at the latest.
  func attend(_ activity: Activity, until deadline: Duration) throws(Status) {
    let interval = Duration.milliseconds(100)
    if .monotonicNow >= lastKeepalive + interval { announce(activity) }
    if let call = receive(until: min(deadline, lastKeepalive + interval)) {
      switch call.message.code {
      case .cancel:
        if call.message.channel == owner { cancels += 1 }
        if cancels > configuration.habits.ignoredCancels { throw .keepaliveCancel }
      case .initialize: (interruption, owner) = (call, nil)
      default: send(.error(.channelBusy, on: call.message.channel))
      }
    }
    guard port.isOpen, owner != nil else { throw .keepaliveCancel }
  }

  private func initialize(_ call: Call) {
    let message = call.message
    guard message.payload.count == 8 else {
      return send(.error(.invalidLength, on: message.channel))
    }
    port.stopBlinking()
    lastChannel = lastChannel % (.max - 1) + 1
    let channel =
      message.channel == Message.broadcast ? Bytes(bigEndian: lastChannel) : message.channel
    let wink: UInt8 = 0x01
    let cbor: UInt8 = 0x04
    let claimsCBOR = configuration.kind != .u2f || configuration.habits.infoAnswer == .errorReport
    let versionsAndAbilities = [2, 1, 0, 0, claimsCBOR ? wink | cbor : wink]
    reply(to: call, message.payload + channel + versionsAndAbilities)
  }

  private func receive(until deadline: Duration?) -> Call? {
    guard let report = port.receive(until: deadline) else { return nil }
    port.pause(configuration.latency.perReport)
    switch assembler.add(report) {
    case .incomplete: return nil
    case .refused(let reply):
      send(reply)
      return nil
    case .complete(let message):
      let call = Call(message)
      port.memory.update { $0.record.add(call.request) }
      configuration.onRequest?(call.request)
      if configuration.responsiveness == .hangs(at: call.request.command) {
        hungAt = call.request.command
      }
      return port.isOpen && !isSilent ? call : nil
    }
  }

  private func reply(to call: Call, _ payload: Bytes) {
    guard let owner, port.isOpen else { return }
    let payload = configuration.rewriteReply?(call.request, payload) ?? payload
    send(Message(channel: owner, code: call.message.code, payload: payload))
  }

  private func send(_ message: Message) {
    guard !isSilent else { return }
    let configuration = configuration
    for report in message.reports.flatMap({ configuration.rewriteReport?($0) ?? [$0] }) {
      port.pause(configuration.latency.perReport)
      // Noted first, so that whoever reads the reply finds it in the record.
      if message.code != .keepalive {
        port.memory.update { $0.record.lastReplyTime = .monotonicNow }
      }
      port.send(report)
    }
  }
}
