import KeyGatePAMService

/// The line that each file should have, so that a mode suits the lockers and greeters that a
/// service reaches.
package struct LockerArrangement {
  /// One service's file. No mode means no line of KeyGate's.
  package struct Part {
    package let service: String
    package let mode: PamMode?
  }

  package let parts: [Part]
  /// The stack in which Plasma waits for the key beside the password.
  package let parallelService: String?
  /// The installed modules that keep the key out of Plasma's parallel stacks.
  package let readersInTheWay: [String]

  package init(_ mode: PamMode, for service: String, in folder: PamFolder) {
    let policy = mode.policy
    let reach = PamReach(of: service, in: folder)
    var own = mode
    if mode.kind == .passwordless {
      if Locker(rawValue: service) != nil || !reach.greeters.isEmpty {
        own.kind = .locker
      } else if !reach.lockers.isEmpty {
        own.kind = .sharedWithLockers
      }
    }

    // A stack runs its rules in turn, so a key that waits would keep a real reader from its turn.
    let beside = Locker.services(beside: service)
    var free: String?
    var inTheWay: [String] = []
    for name in beside where mode.isPasswordless && free == nil && !folder.isLink(name) {
      let readers = (try? folder.stack(name)?.steps(folder.stack))?.flatMap(\.readers) ?? []
      let installed = readers.filter(folder.hasModule)
      inTheWay += installed
      if !readers.isEmpty, installed.isEmpty { free = name }
    }
    parallelService = free
    readersInTheWay = inTheWay
    // A line that stayed beside a second factor would let the key in alone.
    parts =
      [Part(service: service, mode: own)]
      + beside.map { Part(service: $0, mode: $0 == free ? PamMode(.parallel, policy) : nil) }
  }
}
