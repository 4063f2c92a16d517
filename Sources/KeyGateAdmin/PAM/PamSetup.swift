import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// Plans and makes the edits of `keygate pam enable` and `disable`.
package struct PamSetup: Sendable {
  package let folder: PamFolder
  package let backups: PrivateFolder

  package init(root: String = "") {
    folder = PamFolder(root: root)
    backups = PrivateFolder(path: "\(root)\(Locations.systemFolder)/pam.d", isSystem: root.isEmpty)
  }

  /// Empty when the service is already set up this way.
  package func changes(enabling mode: PamMode, for service: String) throws -> [PamChange] {
    try Self.checkName(service)
    try Self.checkSuitability(service)
    guard folder.stack(service) != nil || folder.services.contains(service) else {
      throw KeyGateError(
        .notFound, "There is no PAM service named \(service.quoted).",
        hint: service.closest(among: folder.services).map { "Did you mean \($0.quoted)?" }
          ?? "Services are the file names in \(folder.path), such as sudo and polkit-1.")
    }
    return try withCompanion(service).compactMap { name in
      let own = try PamFolder.read(folder.path(of: name))
      let vendor = own == nil ? try folder.vendorFile(name) : nil
      guard let before = own ?? vendor?.stack else { return nil }
      let reach = PamReach(of: name, in: folder)
      if !folder.isLink(name) { try reach.check(mode) }
      do throws(PamObstacle) {
        guard !folder.isLink(name) else { throw .link }
        let after = try before.enabling(mode, includes: folder.stack)
        guard after != before else { return nil }
        var change = PamChange(
          service: name, vendorPath: vendor?.path, before: before, after: after)
        if case .passwordless = mode {
          let plan = before.plan(for: mode, includes: folder.stack)
          change.skipped =
            plan.skipped.map { SkippedRule(service: name, text: $0.text) }
            + reach.rulesSkippedInFollowers(by: after, apartFrom: plan)
        }
        return change
      } catch {
        throw KeyGateError(
          .conflict, "\(vendor?.path ?? folder.path(of: name)) was left alone: \(error.cause).",
          hint: "With a root shell open, put this line \(mode.place) by hand: \(mode.line)")
      }
    }
  }

  /// Needs neither the key, the service nor a sound store, since it is the way back in.
  package func changes(disabling service: String) throws -> [PamChange] {
    try Self.checkName(service)
    return try withCompanion(service).compactMap(change(disabling:))
  }

  package func changesDisablingAll() throws -> [PamChange] {
    try folder.services.filter { folder.stack($0)?.isManaged == true }.compactMap(
      change(disabling:))
  }

  package func apply(_ changes: [PamChange]) throws {
    guard !changes.isEmpty else { return }
    try folder.locked {
      for change in changes {
        let path = folder.path(of: change.service)
        guard try PamFolder.read(path) == (change.vendorPath == nil ? change.before : nil) else {
          throw KeyGateError(
            .conflict, "\(path) changed meanwhile, so nothing was written.",
            hint: "Run the command again.")
        }
      }
      for change in changes where !change.before.isManaged { try backUp(change) }
      for change in changes { try folder.write(change.after, to: change.service) }
    }
  }

  private func change(disabling service: String) throws -> PamChange? {
    guard !folder.isLink(service), let before = try PamFolder.read(folder.path(of: service)),
      before.isManaged
    else { return nil }
    var after: PamStack? = before.disabling(includes: folder.stack)
    for isVendors in [false, true] {
      // Enabling may have had to end the last line with a newline.
      guard
        let saved = try? backup(of: service, isVendors: isVendors).read(limit: PamStack.sizeLimit),
        [saved, saved + [.newline]].contains(after?.bytes)
      else { continue }
      after = isVendors && (try? folder.vendorFile(service)) != nil ? nil : PamStack(saved)
    }
    return PamChange(service: service, vendorPath: nil, before: before, after: after)
  }

  private func backUp(_ change: PamChange) throws {
    let isVendors = change.vendorPath != nil
    try change.before.bytes.withUnsafeBytes {
      try backup(of: change.service, isVendors: isVendors).replace(with: $0)
    }
    let stale = backup(of: change.service, isVendors: !isVendors)
    if try stale.open() != nil { try stale.remove() }
  }

  private func backup(of service: String, isVendors: Bool) -> PrivateFile {
    PrivateFile(folder: backups, name: "\(service).\(isVendors ? "vendor" : "original")")
  }

  /// `sudo -i` has a stack of its own, which would otherwise be a way around the key.
  private func withCompanion(_ service: String) -> [String] {
    service == "sudo" && !folder.sudoIFollowsSudo ? [service, "sudo-i"] : [service]
  }

  private static func checkName(_ service: String) throws {
    let isPlain = service.isAlphanumeric(or: "-_.+")
    guard isPlain, service.utf8.first?.isAlphanumeric == true, service.count <= 200 else {
      throw KeyGateError(
        .usage, "\(service.quoted) is not the name of a PAM service.",
        hint: "Give a file name from /etc/pam.d, such as sudo, without the folder.")
    }
  }

  private static func checkSuitability(_ service: String) throws {
    if service.hasPrefix("common-") || ["system-auth", "password-auth", "other"].contains(service) {
      throw KeyGateError(
        .conflict,
        "\(service.quoted) is shared by many services, SSH among them, so it was left alone.",
        hint: "Enable the services one by one, such as sudo and polkit-1.")
    }
    if service == "sshd" {
      throw KeyGateError(
        .conflict, "SSH logins are remote, so they can never use this machine's key.",
        hint: "Use a security key on the client instead: `ssh-keygen -t ed25519-sk`.")
    }
  }
}

extension PamMode {
  fileprivate var place: String {
    switch self {
    case .secondFactor: "after the password's rules"
    case .passwordless: "before the password's rules"
    }
  }
}
