import Glibc
import KeyGateOS
import KeyGatePAMEditor
import KeyGatePAMService
import KeyGateProof
import KeyGateWire

/// The checks of `keygate doctor` and `keygate pam status` on the system's part.
package struct PamDoctor {
  let folder: PamFolder
  private let uses: [PamFolder.Use]

  package init(_ folder: PamFolder = PamFolder()) {
    self.folder = folder
    uses = folder.uses
  }

  /// The module and the service matter only once a stack depends on them.
  package func examine() -> [Finding] {
    guard !uses.isEmpty else {
      return [Finding("pam", .ok, "No PAM service uses KeyGate.")] + selinux
    }
    let module =
      folder.hasModule(PamMode.module)
        || uses.allSatisfy { $0.line.text.contains("/\(PamMode.module)") }
      ? Finding("pam module", .ok, "\(PamMode.module) is installed.")
      : Finding(
        "pam module", .fault,
        "\(PamMode.module) is missing, so a stack that requires it denies everyone.",
        fix: "As root, install KeyGate again or run `keygate pam disable --all`.")
    let service =
      ServiceSocket.pam.isListening
      ? Finding("pam service", .ok, "\(ServiceSocket.pam.path) takes connections.")
      : Finding(
        "pam service", .fault, "Nothing listens on \(ServiceSocket.pam.path).",
        fix: "As root, run `systemctl enable --now keygated.socket`.")
    let settings = Finding("pam settings") {
      guard geteuid() == 0, let root = Account(id: 0) else { return "Only root can check them." }
      let settings = try Settings(at: .system(root))
      return "\(counted(settings.attempts, "attempt")), lockout \(settings.lockout.shortText)."
    }
    return uses.map { Finding("pam", .ok, "\($0.service): \(Self.describe($0.line))") } + sudoGap
      + uses.flatMap(troubles) + selinux
      + [module, service] + (service.level == .ok ? [Self.sandbox] : []) + [settings, store]
  }

  /// Throws if every key of this account needs its PIN, and a locker cannot give one.
  package func checkLockers(for account: Account) throws {
    guard try account.needsPIN(under: .touch) else { return }
    for use in uses {
      guard let mode = PamMode(line: use.line.text) else { continue }
      try PamReach(of: use.service, in: folder).checkLockers(mode, asksForPIN: true)
    }
  }

  /// What `pam enable` would refuse or write differently, now that other files may have changed.
  private func troubles(of use: PamFolder.Use) -> [Finding] {
    guard let mode = PamMode(line: use.line.text), !folder.isLink(use.service) else { return [] }
    do { try PamReach(of: use.service, in: folder).check(mode) } catch {
      let fix = "Run `sudo keygate pam disable \(use.service)`. \(KeyGateError(error).hint)"
      return [Finding("pam", .fault, KeyGateError(error).message, fix: fix)]
    }
    guard mode.isPasswordless else { return [] }
    let service = mode.kind == .parallel ? Locker.plasma.rawValue : use.service
    let fix = "Run `sudo keygate pam enable \(service) \(mode.flags)`."
    if folder.stack(use.service)?.hasCurrentCopies(for: mode, includes: folder.stack) == false {
      let keyring = mode.opensKeyring ? ", or does not open the same keyrings" : ""
      let gap =
        "In \(use.service), the key is not held to the checks that the password is\(keyring)."
      return [Finding("pam", .fault, gap, fix: fix)]
    }
    if mode.opensKeyring, !folder.hasKeyring(in: service) {
      let idle =
        "\(service) calls no keyring's module that is installed, so --keyring opens nothing there."
      return [Finding("pam", .note, idle, fix: "Add the keyring's rules to that file. \(fix)")]
    }
    let wanted = LockerArrangement(PamMode(.passwordless, mode.policy), for: service, in: folder)
      .parts
      .first { $0.service == use.service }?.mode
    if mode.kind == .parallel, wanted == nil {
      let clash = "In \(use.service), the key may keep a reader or a smart card from its turn."
      return [Finding("pam", .note, clash, fix: fix)]
    }
    let reach = PamReach(of: service, in: folder)
    let waiting: [String] =
      switch mode.kind {
      case .passwordless: reach.lockers.map(\.rawValue) + reach.greeters.map(\.rawValue)
      case .sharedWithLockers: reach.greeters.map(\.rawValue)
      case .secondFactor, .locker, .parallel: []
      }
    return waiting.prefix(1).map {
      Finding("pam", .note, "In \($0), a typed password waits for the key.", fix: fix)
    }
  }

  private var selinux: [Finding] {
    let obstacle = { SELinux.obstacle(for: $0, in: folder) }
    if let inUse = uses.lazy.map(\.service).compactMap(obstacle).first {
      return [Finding("selinux", .fault, inUse)]
    }
    // It says beforehand why `pam enable` would refuse.
    return obstacle(Greeter.console.rawValue).map { [Finding("selinux", .note, $0)] } ?? []
  }

  private var sudoGap: [Finding] {
    let modes = ["sudo", "sudo-i"].map { name in uses.first { $0.service == name } }
    guard modes[0].flatMap({ PamMode(line: $0.line.text) })?.kind == .secondFactor, modes[1] == nil,
      folder.stack("sudo-i") != nil, !folder.sudoIFollowsSudo
    else { return [] }
    return [
      Finding(
        "pam", .fault, "sudo needs the key, but `sudo -i` does not.",
        fix: "Run `sudo keygate pam enable sudo` again.")
    ]
  }

  private static func describe(_ line: PamStack.Line) -> String {
    guard let mode = PamMode(line: line.text) else {
      return "line \(line.number), written by hand: \(line.text.shortened(to: 200))"
    }
    let use =
      switch mode.kind {
      case .secondFactor: "the password and the key"
      case .passwordless, .sharedWithLockers: "the key or else the password"
      case .locker: "the password or the key"
      case .parallel: "the key, beside the password field"
      }
    return "\(use), policy \(mode.policy)" + (mode.isRemote ? ", over SSH too." : ".")
      + (mode.opensKeyring ? " It unseals the password." : "")
  }
}

extension Keyring {
  var countText: String {
    counted(keys.count, "key")
      + (remoteKeys.isEmpty ? "" : " and \(counted(remoteKeys.count, "remote key"))")
  }
}
