/// A login screen that KeyGate knows, by its PAM service.
package enum Greeter: String, CaseIterable, Sendable {
  case console = "login"
  case gdm = "gdm-password"
  case sddm, plasmalogin, lightdm, greetd
}
