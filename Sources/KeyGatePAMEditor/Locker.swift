/// A screen locker that KeyGate knows, by its PAM service. `pam/pam_keygate.c` has the same names.
package enum Locker: String, CaseIterable, Sendable {
  case swaylock, i3lock, hyprlock, xsecurelock, xscreensaver
  case plasma = "kde"

  /// Plasma 6 runs these beside the password's stack, and answers no prompt of theirs.
  static let parallelServices = ["kde-fingerprint", "kde-smartcard"]

  static func services(beside service: String) -> [String] {
    service == plasma.rawValue ? parallelServices : []
  }

  /// It takes one typed text, and gives it to a prompt without showing what that asks for.
  package var takesOneText: Bool { [.swaylock, .i3lock, .hyprlock].contains(self) }
}
