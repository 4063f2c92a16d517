import Glibc
import KeyGateAgent
import KeyGateInventory
import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateWrappers

/// Checks the whole chain with no touch. It reports no credential, key name or secret's name.
package struct Doctor {
  let engine: Engine
  let cancellation: Cancellation
  let wrapperFolder: WrapperFolder
  let agent: AgentClient?
  /// Nil where they are not known.
  let systemKeys: SystemKeys?
  /// The process that a grace window would be tied to.
  let requester: pid_t

  /// `engine` has the default settings where the person's are broken. That is one finding, and must
  /// not hide the others.
  package init(
    _ engine: Engine, wrappers: WrapperFolder, agent: AgentClient? = nil,
    systemKeys: SystemKeys? = nil, requester: pid_t,
    cancellation: Cancellation
  ) {
    self.engine = engine
    self.requester = requester
    self.agent = agent
    self.systemKeys = systemKeys
    self.cancellation = cancellation
    wrapperFolder = wrappers
  }

  package func examine() throws -> [Finding] {
    let stored = storedData()
    let devices = try devices()
    return devices.findings + access(isDenied: devices.isDenied) + stored + keyGaps() + desktop()
      + PamDoctor().examine() + rules()
  }

  /// During a lockout a key is not asked to sign, even silently.
  var keysToProbe: [KeyRecord] {
    guard (try? engine.attempts.status())?.isLockedOut == false else { return [] }
    return (try? engine.keys.load().keys) ?? []
  }
}
