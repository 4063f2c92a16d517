import KeyGate
import KeyGateOS
import KeyGatePrompts

private struct FingerprintsJSON: Encodable {
  struct Finger: Encodable {
    let name: String
    let id: String
  }

  let fingerprints: [Finger]
}

// `fingerprint add`, `list` and `remove`.
extension Run {
  func fingerprintAdd(named name: String?) async throws {
    let finger: Fingerprint
    do { finger = try await learnFinger(named: name) } catch let error as KeyGateError
      where error.code == .pinNotSet && terminal?.isInForeground == true
    {
      terminal?.line("The key needs a PIN first. That guards its fingers, and stands in for them.")
      try await pinSet()
      finger = try await learnFinger(named: name)
    }
    try Output.success(
      "The key knows that finger as \(finger.name.quoted), and takes it in place of its PIN.")
    if finger.name == finger.hexID, finger.name != name {
      Output.note("note: The key did not take the name, which may be too long for it.")
    }
  }

  func fingerprintList() async throws {
    let fingers = try await answering {
      try await prompting(context()) { try await $0.fingerprints() }
    }
    guard !invocation.has(.json) else {
      let list = fingers.map { FingerprintsJSON.Finger(name: $0.name, id: $0.hexID) }
      return try Output.json(FingerprintsJSON(fingerprints: list))
    }
    guard !fingers.isEmpty else {
      return Output.note(
        "note: The key knows no finger yet. `keygate fingerprint add` teaches it one.")
    }
    try Output.result(fingers.map(\.name).joined(separator: "\n"))
  }

  func fingerprintRemove() async throws {
    let left = try await prompting(context()) {
      try await $0.removeFingerprint(named: operand, evenIfNeeded: invocation.has(.yes))
    }
    try Output.success("The key has forgotten \(operand.quoted).")
    guard left.isEmpty else { return }
    Output.note(
      "note: It knows no finger now, and asks for its PIN instead. A PAM line or a rule "
        + "with the policy `fingerprint` refuses it until you add one.")
  }

  private func learnFinger(named name: String?) async throws -> Fingerprint {
    try await prompting(contextForChange(.finger)) { [terminal] context in
      try await context.addFingerprint(named: name) { sample in
        guard let terminal else { return Output.note(sample.line) }
        terminal.line(sample.line, sample.advice == nil ? nil : .waiting)
      }
    }
  }
}

extension FingerprintSample {
  fileprivate var line: String {
    let bar = String(repeating: "#", count: taken) + String(repeating: ".", count: remaining)
    let next =
      remaining == 0 ? "Done." : "Good. Lift your finger, and put it back a little differently."
    return "[\(bar)] \(taken) of \(taken + remaining). \(advice ?? next)"
  }
}
