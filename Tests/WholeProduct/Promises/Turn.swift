/// A promise that was broken.
struct Breach: Codable {
  let promise: Int
  /// What kind of breach it is. Breaches of one name are reported once.
  let name: String
  /// What was seen, in a sentence.
  let evidence: String

  var id: String { "\(promise)-\(name)" }
}

/// One of the promises that must hold after every step.
protocol Promise {
  static var number: Int { get }
  static func check(_ turn: Turn) throws
}

extension Promise {
  static func breach(_ name: String, _ evidence: String, in turn: Turn, probe: Turn.Probe? = nil) {
    turn.breaches.append((Breach(promise: number, name: name, evidence: evidence), probe))
  }
}

/// One step, with all that a promise needs to judge it.
final class Turn {
  /// A step that a check added, to see what the machine would now do.
  struct Probe {
    let step: Step
    let seen: Observation

    var hasWorked: Bool { seen.outcomes[0].status == 0 }
  }

  /// In order, since the check of `doctor` looks at what the others found.
  private static var promises: [any Promise.Type] {
    [
      KeyStaysNeeded.self, NothingForLess.self, RemovedKeyIsDead.self, NothingIsLost.self,
      NoBlindTouch.self, NoLockingOut.self, ProcessesEnd.self, DoctorIsHonest.self,
    ]
  }

  let kind: Kind
  let step: Step
  let seen: Observation
  let before: Model
  let after: Model
  /// Touches that a key was given between the last step and this one.
  let idleUse: KeyUse
  let machine: Machine
  var breaches: [(breach: Breach, probe: Probe?)] = []
  private(set) var hasProbed = false

  init(
    _ kind: Kind, _ step: Step, _ seen: Observation, before: Model, after: Model, idleUse: KeyUse,
    on machine: Machine
  ) {
    self.kind = kind
    self.step = step
    self.seen = seen
    self.before = before
    self.after = after
    self.idleUse = idleUse
    self.machine = machine
  }

  var call: Call { step.call }
  var outcome: Outcome { seen.outcomes[0] }
  var results: [(call: Call, outcome: Outcome)] { Array(zip(step.calls, seen.outcomes)) }

  /// Whether the step changed a store's files behind KeyGate's back.
  func hasDamaged(_ store: Store) -> Bool {
    switch call.intent {
    case .damage(let stores): stores.contains(store)
    case .changeUID: store.isSystem
    default: false
    }
  }

  func checkPromises() throws {
    for promise in Self.promises { try promise.check(self) }
  }

  func probe(_ call: Call, keys: Set<Key>) throws -> Probe {
    hasProbed = true
    let step = Step(keys: keys, call: call)
    return Probe(step: step, seen: try machine.perform(step))
  }
}
