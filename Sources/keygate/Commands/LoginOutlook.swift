import KeyGatePAMEditor
import KeyGatePAMService

/// The part of `PamOutlook` on login screens, and on the keyring.
struct LoginOutlook {
  /// They start a session too, and have no arrangement of their own.
  private static let otherDisplayManagers: Set = ["lxdm", "xdm", "ly"]

  private let outlook: PamOutlook
  private let reach: PamReach

  init(of outlook: PamOutlook) {
    self.outlook = outlook
    reach = PamReach(of: outlook.service, in: outlook.folder)
  }

  private var mode: PamMode { outlook.mode }

  var lines: [String] { reach.greeters.flatMap(advice) + keyring + home }

  private func advice(for greeter: Greeter) -> [String] {
    let place = Self.place(greeter)
    var lines: [String]
    if mode.isPasswordless {
      let key = outlook.asksForPIN ? PamOutlook.markedPINAdvice : [PamOutlook.enterAdvice]
      lines =
        ["\(place), your password works at once, with the key left in."] + key.map { "  " + $0 }
    } else {
      let pin = outlook.asksForPIN ? "give the key's PIN when it is asked for, and " : ""
      lines = ["\(place), type your password and Enter, then \(pin)touch the key."]
      lines.append(
        "  While keygated.socket is stopped, nobody can log in there, with a key or without.")
    }
    if greeter.takesOneText || greeter == .lightdm {
      lines.append("  Its field still looks like one for the password alone.")
    }
    if greeter == .greetd {
      lines.append("  gtkgreet waits at each message: click Log in to go on.")
    }
    return lines
  }

  private static func place(_ greeter: Greeter) -> String {
    switch greeter {
    case .console: "At the console"
    case .gdm: "In GDM and on GNOME's lock screen"
    case .sddm: "In SDDM"
    case .plasmalogin: "In Plasma's login manager"
    case .lightdm: "In LightDM"
    case .greetd: "In greetd"
    }
  }

  private var keyring: [String] {
    let service = outlook.service
    guard mode.isPasswordless else { return [] }
    guard mode.opensKeyring else {
      guard ([service] + reach.followers).contains(where: startsSession) else { return [] }
      return [
        "A login with the key leaves the GNOME keyring and KWallet locked: "
          + "they ask for your password when first used. --keyring opens them."
      ]
    }
    guard outlook.folder.hasKeyring(in: service) else {
      return [
        "Warning: \(service) calls no keyring's module that is installed, so no login there opens one.",
        "  Add the rules of pam_gnome_keyring or pam_kwallet5 to it, and run this again.",
      ]
    }
    return [
      "The same touch opens the keyring, for each user who has run `sudo keygate pam keyring`."
    ]
  }

  private var home: [String] {
    guard mode.isPasswordless else { return [] }
    let logins = ([outlook.service] + reach.followers).filter(startsSession)
    return logins.compactMap(outlook.folder.homeWarning).prefix(1).map { "Warning: " + $0 }
  }

  private func startsSession(_ name: String) -> Bool {
    Greeter(rawValue: name) != nil || Self.otherDisplayManagers.contains(name)
      || (Locker(rawValue: name) == nil && outlook.folder.hasKeyring(in: name))
  }
}
