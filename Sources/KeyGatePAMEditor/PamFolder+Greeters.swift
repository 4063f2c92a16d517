import FoundationEssentials
import KeyGatePAMService

extension Greeter {
  /// It takes one typed text, and gives it to every prompt without showing what that asks for.
  package var takesOneText: Bool { [.sddm, .plasmalogin].contains(self) }

  /// What its systemd unit may be called.
  fileprivate var units: [String] {
    (self == .gdm ? ["gdm", "gdm3"] : [rawValue]).map { $0 + ".service" }
  }
}

extension PamFolder {
  /// They open an encrypted home folder with the typed password.
  private static let homeModules: Set = [
    "pam_ecryptfs.so", "pam_fscrypt.so", "pam_mount.so", "pam_zfs_key.so",
  ]

  /// The display manager that this machine starts. Where systemd names none, each that is installed.
  package var displayManagers: [Greeter] {
    let installed = Greeter.allCases.filter { $0 != .console && stack($0.rawValue) != nil }
    let link = "\(root)/etc/systemd/system/display-manager.service"
    guard let target = try? FileManager.default.destinationOfSymbolicLink(atPath: link) else {
      return installed
    }
    return installed.filter { $0.units.contains(URL(filePath: target).lastPathComponent) }
  }

  /// Whether some service has the key unseal the password.
  package var unsealsPassword: Bool { uses.contains(where: \.line.unsealsPassword) }

  /// Whether the service gives a typed password to a keyring that is installed.
  package func hasKeyring(in service: String) -> Bool {
    installedModule(among: PamStep.keyringModules, in: service) != nil
  }

  /// Says so if a login with the key may leave an encrypted home folder shut.
  package func homeWarning(for service: String) -> String? {
    installedModule(among: Self.homeModules, in: service).map {
      "\(service) calls \($0), which needs the password. If your home folder is encrypted that way, "
        + "a login with the key leaves it shut."
    }
  }

  private func installedModule(among names: Set<String>, in service: String) -> String? {
    rules(of: service).flatMap(\.modules).filter(names.contains).first(where: hasModule)
  }
}
