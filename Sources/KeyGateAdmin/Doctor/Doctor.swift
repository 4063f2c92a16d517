import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// Checks the whole chain with no touch. It reports no credential, key name or secret's name.
package struct Doctor {
  package let gate: Gate
  package let cancellation: Cancellation

  package init(_ locations: Locations, cancellation: Cancellation) throws {
    // Broken settings are one finding, and must not hide the others.
    let settings = (try? Settings(at: locations)) ?? Settings()
    gate = try Gate(locations, settings: settings).limitingWaits(by: cancellation)
    self.cancellation = cancellation
  }

  package func examine() throws -> [Finding] {
    let stored = storedData()
    let devices = try devices()
    return devices.findings + access(isDenied: devices.isDenied) + stored + PamDoctor().examine()
  }

  /// During a lockout a key is not asked to sign, even silently.
  var keysToProbe: [KeyRecord] {
    guard (try? gate.attemptStatus())?.isLockedOut == false else { return [] }
    return (try? gate.loadKeyring().keys) ?? []
  }
}
