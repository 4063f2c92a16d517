import Glibc
import KeyGateOS

// Waiting for the prompt lock, and for the end of a lockout.
extension Session {
  private var queue: PromptQueue { PromptQueue(store.locations.queue) }
  private var queues: Bool { caller.queues || caller.patience == .forEverything }

  private var attemptStatus: AttemptStatus {
    get throws { try store.attempts.status(for: caller.origin) }
  }

  /// The processes whose requests wait behind this one.
  package var waitingProcesses: [pid_t] { queue.waitingProcesses }

  func waitForTurn() throws {
    // A request that can wait goes behind those that wait already.
    var place = queues && queue.isOccupied ? try queue.join() : nil
    var shown: AuthenticationProgress?
    var attemptsAtStart: Int?
    while let obstacle = try place?.obstacle ?? takeTurn() {
      let lockout = obstacle.attempts?.lockout
      guard lockout == nil ? queues : caller.patience == .forEverything else {
        store.log.recordRefusal(of: request, obstacle)
        throw obstacle
      }
      attemptsAtStart = try attemptsAtStart ?? attemptStatus.remaining
      // Those behind must see a lockout too.
      place = lockout == nil ? try place ?? queue.join() : nil
      var progress = AuthenticationProgress.queued(obstacle)
      if let lockout { progress = .lockedOut(remaining: .seconds(lockout.wholeSeconds)) }
      if progress != shown { caller.interaction.report(progress) }
      shown = progress
      hasWaited = true
      try caller.cancellation.sleep(for: .milliseconds(lockout == nil ? 50 : 250))
    }
    // If a request ahead has failed, the person may be away. That must cost them only one attempt.
    if let attemptsAtStart, try attemptStatus.remaining < attemptsAtStart {
      caller.isUnattended = true
    }
    // Other prompts have come between, so this one is shown anew.
    if case .queued = shown { caller.interaction.begin(Prompt(request, timeout: caller.timeout)) }
  }

  /// Takes the prompt lock, or returns what is in the way.
  private func takeTurn() throws -> KeyGateError? {
    let what = (request.action.command ?? request.summary).quoted
    let why = request.reason.map { " (\($0.shortened(to: 60).quoted))" } ?? ""
    do {
      lock = try PromptLock(store.locations.promptLock)
    } catch let error as KeyGateError where error.code == .promptBusy {
      return error
    }
    lock?.describe(
      purpose: "\(what)\(why) from \(request.requester.name)",
      yieldsWhenStopped: caller.yieldsWhenStopped)
    let attempts = try attemptStatus
    guard attempts.isLockedOut else { return nil }
    lock = nil
    return .lockedOut(attempts)
  }
}
