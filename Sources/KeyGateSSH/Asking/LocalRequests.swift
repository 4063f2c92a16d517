import Glibc
import KeyGateAgent
import KeyGateKeys
import KeyGateOS
import KeyGatePrompts
import KeyGateProof
import KeyGateStore

/// Puts the requests of a program on this machine to the person, as if it had run `keygate` itself.
struct LocalRequests {
  let program: ClientProgram
  let hangUp: Cancellation
  /// The agent that holds remembered PINs is beside this program.
  let keygate: String

  func ask<Reply>(_ work: (Turn) throws -> Reply) throws -> Reply {
    // A full-screen program would draw over the prompt, and take what is typed.
    let hasFreeTerminal = program.sessions.seat?.isBeingRead == false
    let desktop = hasFreeTerminal ? nil : try DesktopPrompts(signals: hangUp)
    let terminal = SharedTerminal(
      with: .waitingProgram, program.sessions, desktop?.cancellation ?? hangUp)
    let refusals = JobRefusals(job: getpgid(program.id), tool: program.id)
    do {
      var turn = Turn(
        for: program.requester, on: try engine(terminal.cancellation), terminal, desktop,
        check: refusals.checkBeforeAsking)
      if let desktop {
        turn.caller.origin = desktop.approver == nil ? .background : .backgroundWithApprover
      } else {
        turn.caller.patience = .forKey
      }
      let cost = refusals.hasOneForThisJob ? MissedTouch.costsOnlyFirstAttempt : .costsAnyAttempt
      turn.caller.isUnattended = try cost.isFree(for: turn.caller.origin, in: turn.engine.store)
      let reply = try work(turn)
      refusals.end(wasRefused: false)
      desktop?.end(failure: nil)
      return reply
    } catch {
      let failure = KeyGateError(error)
      // The program's going is no answer of the person's.
      refusals.end(wasRefused: failure.isPersonsRefusal && !hangUp.isCancelled)
      desktop?.end(failure: failure)
      if !hangUp.isCancelled { terminal.show(failure: failure) }
      throw error
    }
  }

  private func engine(_ cancellation: Cancellation) throws -> Engine {
    let locations = try Locations.user()
    var engine = Engine(
      locations, settings: try Settings(at: locations), cancellation: cancellation)
    // An upgrade may have put the programs in another folder.
    let agent = AgentClient(engine, keygate: access(keygate, X_OK) == 0 ? keygate : nil)
    if engine.settings.lockOnRemoval { agent.startWatching() }
    if engine.settings.rememberPIN > .zero, program.isOpenSSH { engine.pinKeeper = agent }
    return engine
  }
}
