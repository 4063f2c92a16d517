import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// The work to do on each attached key. It runs on that key's own thread.
package typealias KeyWork<Value> = @Sendable (OpenKey) throws -> Value

/// Feeds a `Race` with what really happens, and does what it says. It decides nothing itself.
final class RaceRunner<Value: Sendable> {
  private struct Report {
    let node: KeyNode
    let event: Race.KeyEvent
    /// The work's result, with `succeeded`.
    var value: Value?
  }

  /// Containers get no word from udev, so the keys are listed on a timer too.
  private static var rescanPeriod: Duration { .milliseconds(150) }

  private var race: Race
  private let source: any AuthenticatorSource
  private let chosen: KeyNode?
  /// Nil where no card takes part.
  private var cards: CardSearch?
  private let work: KeyWork<Value>
  private let started = ContinuousClock.now
  private let reports: Mailbox<Report>
  private var threads: [KeyNode: KeyThread] = [:]
  private var rivalAnswers: [KeyNode: Mailbox<Bool>] = [:]
  private var values: [KeyNode: Value] = [:]
  private var monitor: (any ArrivalMonitor)?
  private var nextScan = rescanPeriod

  /// With `chosen`, no other key that is plugged in takes part.
  init(
    _ race: Race, on source: any AuthenticatorSource, only chosen: KeyNode?, cards: CardSearch?,
    _ work: @escaping KeyWork<Value>
  ) throws {
    self.race = race
    self.source = source
    self.chosen = chosen
    self.cards = cards
    self.work = work
    reports = try Mailbox()
  }

  /// The result of the winner's work. Every key is closed by the time that this returns.
  func run(_ interaction: any Interaction, _ cancellation: Cancellation) throws -> Value {
    defer { threads = [:] }
    var events = [scan()]
    while true {
      // Checked after the events were taken: a touch that comes with a cancel must not count.
      if cancellation.isCancelled { events = [.cancelled] }
      var next: [Race.Event] = []
      for event in events {
        for effect in race.handle(event, at: now) {
          if effect == .lookForCards { next = try lookForCards(cancellation) }
          if let value = try perform(effect, interaction) { return value }
        }
      }
      events = next.isEmpty ? awaitEvents(cancellation) : next
    }
  }

  private var now: Duration { .now - started }

  private func scan() -> Race.Event {
    nextScan = now + Self.rescanPeriod
    return .attached(source.attachedKeys().filter { chosen == nil || $0 == chosen })
  }

  private func lookForCards(_ cancellation: Cancellation) throws -> [Race.Event] {
    [try cards?.begin(at: { now }, cancellation) ?? .cards([], absence: nil)]
  }

  private func awaitEvents(_ cancellation: Cancellation) -> [Race.Event] {
    let arrivals = monitor?.descriptor ?? -1
    let ready = waitForInput(
      on: [reports.descriptor.raw, cancellation.descriptor.raw, arrivals],
      for: min(race.nextDeadline(after: now), nextScan) - now)
    var events: [Race.Event] = []
    for report in reports.takeAll() {
      values[report.node] = report.value
      events.append(.key(report.node, report.event))
    }
    if ready.contains(arrivals) || now >= nextScan {
      monitor?.discardEvents()
      events.append(scan())
      if let seen = cards?.look(at: { now }, cancellation) { events.append(seen) }
    }
    return events + [.timePassed]
  }

  /// Returns a value only when the race is won.
  private func perform(_ effect: Race.Effect, _ interaction: any Interaction) throws -> Value? {
    switch effect {
    case .start(let node): try start(node)
    case .stop(let node): threads[node] = nil
    case .lookForCards: break
    case .tell(let node, let hasRivals): rivalAnswers[node]?.post(hasRivals)
    case .show(let progress):
      interaction.report(progress)
      if case .insertKey = progress, monitor == nil { monitor = source.makeArrivalMonitor() }
    case .finish(let result):
      guard let value = values[try result.get()] else { throw KeyGateError.invalidAssertion }
      return value
    }
    return nil
  }

  private func start(_ node: KeyNode) throws {
    let answers = try Mailbox<Bool>()
    rivalAnswers[node] = answers
    let opener: any KeyOpener = node.isCard ? cards?.readers ?? source : source
    let isResting = node.isCard && cards?.tapped.contains(node) != true
    threads[node] = try KeyThread(opening: node, from: opener) {
      [reports, work, isChosen = chosen == node] authenticator, cancellation in
      do {
        let key = OpenKey(
          authenticator: try authenticator.get(), isAlreadyChosen: isChosen,
          isRestingCard: isResting,
          report: { reports.post(Report(node: node, event: $0)) },
          awaitRivals: { try answers.awaitAnswer(cancellation) ?? false })
        reports.post(Report(node: node, event: .succeeded, value: try work(key)))
      } catch {
        let failure = KeyGateError(error)
        let isStrangeCard = node.isCard && failure == .keyNotEnrolled
        reports.post(Report(node: node, event: .failed(isStrangeCard ? .cardNotEnrolled : failure)))
      }
    }
  }
}
