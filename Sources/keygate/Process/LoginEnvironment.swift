import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// The variables that lead to the person's files, agent, desktop and forwarded key.
///
/// An MCP client starts its servers with none of them. They are then borrowed from the programs that
/// started this one.
@CommandActor
enum LoginEnvironment {
  private static let folders = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"]
  private static let names =
    folders + [
      "XDG_RUNTIME_DIR",
      "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_CURRENT_DESKTOP",
      "SSH_AUTH_SOCK", "SSH_CONNECTION", "TMUX", "STY",
    ]

  private(set) static var borrowed: [String] = []

  /// Call it before any thread starts. It changes no variable that is set, even to nothing.
  static func borrow() {
    // Under sudo, the programs above are another user's.
    guard variable("SUDO_USER") == nil else { return }
    var found = names.allSatisfy { getenv($0) == nil } ? ofNearestAncestor() : [:]
    // A script that unsets these to reach the keys in the usual place must not be led away from them.
    if found["XDG_DATA_HOME"] != nil, hasKeysInUsualPlace {
      for name in folders { found[name] = nil }
    }
    let usualFolder = "/run/user/\(geteuid())"
    if found["XDG_RUNTIME_DIR"] == nil, access(usualFolder, W_OK) == 0 {
      found["XDG_RUNTIME_DIR"] = Array(usualFolder.utf8)
    }
    for (name, value) in found where getenv(name) == nil {
      setenv(name, value.cString, 1)
      borrowed.append(name)
    }
  }

  /// A command that KeyGate starts gets the environment that its caller meant it to have.
  static func giveBack() {
    for name in borrowed { unsetenv(name) }
    borrowed = []
  }

  private static var hasKeysInUsualPlace: Bool {
    (try? Locations.user()).map { access($0.keys.path, F_OK) == 0 } ?? false
  }

  /// A process with another home has other files, so its variables are of no use.
  private static func ofNearestAncestor() -> [String: [UInt8]] {
    guard let home = environmentBytes("HOME") else { return [:] }
    for (process, _) in ProcessStatus.ancestors {
      var status = stat()
      guard stat("/proc/\(process)/environ", &status) == 0, status.st_uid == geteuid() else {
        continue
      }
      let variables = ProcessStatus.environment(of: process)
      let wanted = variables.filter { names.contains($0.key) }
      if variables["HOME"] == home, !wanted.isEmpty { return wanted }
    }
    return [:]
  }
}
