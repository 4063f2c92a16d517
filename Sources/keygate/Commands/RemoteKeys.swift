import Glibc
import KeyGate
import KeyGateEnrollment
import KeyGateOS
import KeyGateRemote

// The commands that give a server its remote keys.
extension Run {
  func enrollRemoteKey() async throws {
    try requireSystem(for: "--remote")
    var context = try context()
    let policy = context.policy.take() ?? .touch
    let agent = ForwardedAgent.connect(as: try SSHLogin.adopt(orThatOf: systemUser).id)
    let entry = try await prompting(context) {
      try await $0.enrollRemoteKey(name: invocation.value(.name), policy: policy, over: agent)
    }
    try Output.success(
      "Enrolled \(entry.key.name.quoted) for \(systemUser.escaped) with policy \(policy). It answers through `keygate ssh`."
    )
    Output.note(
      "note: To use it for sudo, run `sudo keygate pam enable sudo --remote`. For other servers, "
        + "`keygate list --remote` prints what `keygate import-ssh` takes.")
  }

  func importSSH() async throws {
    try requireSystem(for: "import-ssh")
    let context = try context()
    _ = try Account(inSystemStore: systemUser)
    let lines = try SSHKeyLine.all(in: readOperand().withUnsafeBytes(Array.init), path: operandPath)
    guard lines.count == 1 || !invocation.has(.name) else {
      throw invocation.misuse("--name needs a file with one key, and this has \(lines.count).")
    }
    let results = try await context.importRemoteKeys(
      lines, name: invocation.value(.name), policy: context.policy ?? .touch)
    for key in results {
      let what = "\(key.name.quoted) for \(systemUser.escaped) with policy \(key.policy)."
      try key.isNew
        ? Output.success("Imported \(what)") : Output.result("Enrolled already: \(what)")
    }
  }

  func requireSystem(for what: String) throws {
    guard !invocation.has(.system) else { return }
    throw KeyGateError(
      .usage, "\(what) needs --system, since only PAM and rules use a remote key.",
      hint: "Add --system, and run it with sudo on the server.")
  }
}
