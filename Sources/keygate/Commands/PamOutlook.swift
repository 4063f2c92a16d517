import KeyGate
import KeyGatePAMEditor

/// What people will meet once a service uses the key, for `pam enable` to say beforehand.
struct PamOutlook {
  static let enterAdvice = "For the key, press Enter with nothing typed, then touch it."
  static let markedPINAdvice = [
    "For the key, type the key's PIN after `pin:`, as in pin:1234, press Enter and touch it.",
    "No other text is ever sent to the key.",
  ]

  let service: String
  let mode: PamMode
  let asksForPIN: Bool
  let changes: [PamChange]
  let folder: PamFolder

  var lines: [String] {
    let followers = Set(changes.flatMap { PamReach(of: $0.service, in: folder).followers }).sorted()
    let skipped = changes.flatMap(\.skipped)
    var lines = consequences
    if !mode.isRemote, changes.contains(where: \.hadRemote) {
      lines.append(
        "Warning: this turns --remote off. Users with only a remote key will pass with their password alone."
      )
    }
    if !followers.isEmpty {
      lines.append("It also applies to \(followers.joined(separator: ", ")).")
    }
    lines += PamReach(of: service, in: folder).lockers.flatMap(advice)
    lines += LoginOutlook(of: self).lines
    if let obstacle = SELinux.obstacle(for: service, in: folder) {
      lines.append("Warning: \(obstacle.message) Only the password will work. \(obstacle.hint)")
    }
    if !skipped.isEmpty { lines.append("When the key is used, these rules are skipped:") }
    return lines + skipped.map { "  \($0.service): \($0.text)" }
  }

  private var consequences: [String] {
    guard mode.isPasswordless else {
      return [
        "Users with an enrolled key need their password and the key.",
        "Other users need their password alone, as before.",
        mode.isRemote
          ? "Users with only a remote key are refused wherever it is not forwarded, the console included."
          : "SSH logins cannot reach the key: there, users with an enrolled key are refused.",
      ]
    }
    let lines = [
      "The key replaces the password, which stays as the fallback.",
      "Users with no key, and SSH logins\(mode.isRemote ? " that forward none" : ""), are asked for the password as before.",
    ]
    let warning =
      "Anyone at \(mode.isRemote ? "your computer" : "this machine") passes while the key is left in."
    return mode.policy == .touch ? lines + [warning] : lines
  }

  private func advice(for locker: Locker) -> [String] {
    let name = locker == .plasma ? "Plasma's locker" : locker.rawValue
    var lines: [String] = []
    if !mode.isPasswordless {
      let pin = asksForPIN ? "give the key's PIN when it is asked for, and " : ""
      lines.append("In \(name), type your password and Enter, then \(pin)touch the key.")
      if locker == .xscreensaver {
        lines.append("  Each message is a dialog: close it with Enter.")
      }
    } else {
      lines.append("In \(name), your password and Enter open it at once, with the key left in.")
      lines += keyAdvice(for: locker).map { "  " + $0 }
    }
    if locker.takesOneText { lines.append("  It shows no cue: watch for the key's blink.") }
    if locker == .xsecurelock {
      lines.append("  Start it with XSECURELOCK_PAM_SERVICE=xsecurelock, or it ignores the key.")
    }
    return lines
  }

  private func keyAdvice(for locker: Locker) -> [String] {
    guard !asksForPIN else { return Self.markedPINAdvice }
    let arrangement = LockerArrangement(mode, for: service, in: folder)
    let readers = arrangement.readersInTheWay.map { "\($0) is installed, and keeps its own stack." }
    guard let parallel = arrangement.parallelService else {
      let ignoring: [Locker: String] = [
        .swaylock: "--ignore-empty-password", .i3lock: "--ignore-empty-password",
        .hyprlock: "ignore_empty_input",
      ]
      return readers + [Self.enterAdvice]
        + (ignoring[locker].map { ["That needs its option \($0) to be off."] } ?? [])
    }
    let label = parallel == "kde-fingerprint" ? "a fingerprint" : "a smart card"
    return readers + [
      "The key blinks from when the screen wakes, and a touch opens it with no Enter.",
      "Plasma's hint speaks of \(label): that means the key.",
    ]
  }
}
