import FoundationEssentials

/// A login screen that KeyGate knows, by its PAM service. `PamRequest.greeters` has the same names.
package enum Greeter: String, CaseIterable, Sendable {
  case console = "login"
  case gdm = "gdm-password"
  case sddm, plasmalogin, lightdm, greetd

  /// It takes one typed text, and gives it to every prompt without showing what that asks for.
  package var takesOneText: Bool { [.sddm, .plasmalogin].contains(self) }

  /// What its systemd unit may be called.
  fileprivate var units: [String] {
    (self == .gdm ? ["gdm", "gdm3"] : [rawValue]).map { $0 + ".service" }
  }
}

extension PamFolder {
  /// The display manager that this machine starts. Where systemd names none, each that is installed.
  package var displayManagers: [Greeter] {
    let installed = Greeter.allCases.filter { $0 != .console && stack($0.rawValue) != nil }
    let link = "\(root)/etc/systemd/system/display-manager.service"
    guard let target = try? FileManager.default.destinationOfSymbolicLink(atPath: link) else {
      return installed
    }
    return installed.filter { $0.units.contains(URL(filePath: target).lastPathComponent) }
  }

  /// Whether the service gives a typed password to a keyring that is installed.
  package func hasKeyring(in service: String) -> Bool {
    let steps = (try? stack(service)?.steps(stack, skippingUnreadable: true)) ?? []
    return steps.flatMap(\.modules).filter(PamStep.keyringModules.contains).contains(
      where: hasModule)
  }
}
