import KeyGateOS
import KeyGateProof

/// Plans and makes the edits of `keygate pam enable` and `disable`.
package struct PamSetup: Sendable {
  package let folder: PamFolder
  package let backups: PrivateFolder

  package init(root: String = "") {
    folder = PamFolder(root: root)
    backups = PrivateFolder(path: "\(root)\(Locations.systemFolder)/pam.d")
  }

  /// Empty when the service is already set up this way.
  package func changes(enabling mode: PamMode, for service: String) throws -> [PamChange] {
    try Self.checkName(service)
    try Self.checkSuitability(service)
    if mode.isPasswordless, Locker.parallelServices.contains(service) {
      throw KeyGateError(
        .conflict, "\(service) is one part of Plasma's locker, which is set up as a whole.",
        hint: "Run `keygate pam enable kde --passwordless --policy \(mode.policy)`.")
    }
    guard
      (folder.stack(service) ?? folder.firstStack(for: service)) != nil
        || folder.services.contains(service)
    else {
      throw KeyGateError(
        .notFound, "There is no PAM service named \(service.quoted).",
        hint: service.closest(among: folder.services).map { "Did you mean \($0.quoted)?" }
          ?? "Services are the file names in \(folder.path), such as sudo and polkit-1.")
    }
    let parts = withCompanion(service).flatMap {
      LockerArrangement(mode, for: $0, in: folder).parts
    }
    // Removals first, so that a failed write leaves no way around a second factor.
    return try parts.filter { $0.mode == nil }.compactMap {
      try change(disablingParallel: $0.service)
    }
      + parts.compactMap { part in
        try part.mode.flatMap { try change(enabling: $0, for: part.service) }
      }
  }

  /// Needs neither the key, the service nor a sound store, since it is the way back in.
  package func changes(disabling service: String) throws -> [PamChange] {
    try Self.checkName(service)
    return try withCompanion(service).compactMap(change(disabling:))
      + Locker.services(beside: service).compactMap(change(disablingParallel:))
  }

  package func changesDisablingAll() throws -> [PamChange] {
    try folder.services.filter { folder.stack($0)?.isManaged == true }.compactMap(
      change(disabling:))
  }

  /// For disabling. Edits that enable go through `PamEnabling`.
  package func apply(_ changes: [PamChange]) throws {
    guard !changes.isEmpty else { return }
    try folder.locked {
      for change in changes {
        let path = folder.path(of: change.service)
        let hadFile = change.vendorPath == nil && !change.isNew
        guard try PamFolder.read(path) == (hadFile ? change.before : nil) else {
          throw KeyGateError(
            .conflict, "\(path) changed meanwhile, so nothing was written.",
            hint: "Run the command again.")
        }
      }
      for change in changes where !change.before.isManaged { try backUp(change) }
      for change in changes { try folder.write(change.after, to: change.service) }
    }
  }

  private func change(enabling mode: PamMode, for name: String) throws -> PamChange? {
    let own = try PamFolder.read(folder.path(of: name))
    let vendor = own == nil ? try folder.vendorFile(name) : nil
    guard let before = own ?? vendor?.stack ?? folder.firstStack(for: name) else { return nil }
    let reach = PamReach(of: name, in: folder)
    if !folder.isLink(name) { try reach.check(mode) }
    do throws(PamObstacle) {
      guard !folder.isLink(name) else { throw .link }
      let after = try before.enabling(mode, includes: folder.stack)
      guard after != before else { return nil }
      var change = PamChange(service: name, vendorPath: vendor?.path, before: before, after: after)
      change.isNew = own == nil && vendor == nil
      if mode.isPasswordless {
        let plan = before.plan(for: mode, includes: folder.stack)
        change.skipped =
          plan.skipped.filter { mode.kind != .parallel || $0.readers.isEmpty }
          .map { SkippedRule(service: name, text: $0.text) }
          + reach.rulesSkippedInFollowers(by: after, apartFrom: plan)
      }
      return change
    } catch {
      throw KeyGateError(
        .conflict, "\(vendor?.path ?? folder.path(of: name)) was left alone: \(error.cause).",
        hint: hint(after: error, enabling: mode, for: name))
    }
  }

  private func hint(after obstacle: PamObstacle, enabling mode: PamMode, for name: String) -> String
  {
    let included = folder.files(behind: name).dropFirst().first {
      folder.stack($0)?.isManaged == true
    }
    if obstacle == .alreadyIncluded, let other = included?.split(separator: "/").last {
      return
        "The line in \(other) covers \(name) too. To set it up apart, first run `keygate pam disable \(other)`."
    }
    guard !mode.opensKeyring else {
      return "With a root shell open, add the lines for the keyring that pam_keygate(8) shows."
    }
    return "With a root shell open, put this line \(mode.place) by hand: \(mode.line)"
  }

  /// A second factor that someone put behind a fingerprint is theirs, not Plasma's arrangement.
  private func change(disablingParallel service: String) throws -> PamChange? {
    let lines = folder.stack(service)?.keyGateLines ?? []
    return lines.contains { $0.words.contains("second_factor") }
      ? nil : try change(disabling: service)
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
        hint:
          "To log in with a key, use `ssh-keygen -t ed25519-sk`. For sudo over SSH, run `keygate pam enable sudo --remote`."
      )
    }
  }
}

extension PamMode {
  fileprivate var place: String {
    switch kind {
    case .secondFactor: "after the password's rules"
    case .passwordless, .locker, .sharedWithLockers: "before the password's rules"
    case .parallel: "before the reader's rule"
    }
  }
}
