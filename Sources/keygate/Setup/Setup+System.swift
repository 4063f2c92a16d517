import Glibc
import KeyGate
import KeyGateOS
import KeyGatePAMEditor
import KeyGateProcess
import KeyGateWire

// The steps for sudo and the screen locker.
extension Setup {
  /// sudo and the lockers that are on this machine, and do not use the key yet.
  private var missingServices: [String] {
    let folder = PamFolder()
    let sudo = folder.stack("sudo") == nil ? [] : ["sudo"]
    return (sudo + folder.installedLockers).filter { !folder.usesKeyGate($0) }
  }

  /// Runs `keygate setup --system` under sudo. Only root can see whether the system has the keys.
  func handOverToRoot() async throws {
    guard !missingServices.isEmpty || lastEnrollment != nil else {
      return say("Neither needs anything. `sudo keygate pam status` shows the details.")
    }
    guard ServiceSocket.pam.isListening else {
      return say(
        "Skipped, since KeyGate's PAM service does not run. Install the package, "
          + "or run `sudo systemctl enable --now keygated.socket`.")
    }
    say("The system keeps keys apart from yours, so each key is enrolled once more for it.")
    guard try agrees("Go on, with sudo?"), let user = Account(id: geteuid())?.name
    else { return }
    let arguments = ["setup", "--system", "--user", user].map { Array($0.utf8) }
    if try !runAsRoot([programPath()] + arguments) {
      say("That part is unfinished. Run `keygate setup` again for it.")
    }
  }

  /// Each service keeps the password as a way in. One trial serves for all of them.
  func services() async throws {
    let keys = try await context.keys()
    guard !keys.isEmpty else { return say("Skipped, since no key is enrolled.") }
    let canVerify = keys.contains {
      $0.abilities.contains(.pin) || $0.abilities.contains(.fingerprint)
    }
    var needsTrial = true
    for service in missingServices {
      let policy: Policy = service == "sudo" && canVerify ? .verify : .touch
      let proof = policy == .verify ? "the key's PIN or fingerprint" : "a touch"
      if policy == .touch {
        say("With a touch alone, anyone at this machine passes while the key is in.")
      }
      let isWanted = try agrees(
        "Let \(proof) stand for your password in \(service.escaped)? The password still works.",
        byDefault: policy == .verify || service != "sudo")
      guard isWanted else { continue }
      try await run.enablePAM(
        for: service, mode: PamMode(.passwordless, policy), needsTrial: needsTrial)
      needsTrial = false
    }
    if needsTrial { say("Nothing was changed. `keygate help pam enable` shows the other ways.") }
  }

  func runAsRoot(_ command: [[UInt8]]) throws -> Bool {
    guard geteuid() != 0 else { return try runInForeground(command) }
    guard ProgramSearch.helper("sudo") != nil else {
      throw KeyGateError(
        .needsRoot, "This step needs root, and sudo is not installed.",
        hint: "As root, run `\(command.map(\.shellQuoted).joined(separator: " "))`.")
    }
    return try runInForeground([Array("sudo".utf8)] + command)
  }
}
