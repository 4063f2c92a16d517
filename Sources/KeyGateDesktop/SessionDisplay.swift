/// Where the user's desktop is, for a process that was not started from it.
package enum SessionDisplay {
  package static let variables = [
    "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_CURRENT_DESKTOP",
  ]
  private static let manager = Bus.Address(
    service: "org.freedesktop.systemd1", path: "/org/freedesktop/systemd1",
    interface: "org.freedesktop.DBus.Properties")

  /// The variables that a dialog needs, from the user's systemd, which desktops give them to. None
  /// of them names a program. It is empty where nothing answers.
  package static var environment: [String: String] {
    let reply = try? Bus(.session).call(
      "Get", at: manager, .text("org.freedesktop.systemd1.Manager"), .text("Environment"))
    var found: [String: String] = [:]
    for entry in reply?.first?.items.first?.items.compactMap(\.text) ?? [] {
      let name = String(entry.prefix { $0 != "=" })
      if variables.contains(name) { found[name] = String(entry.dropFirst(name.count + 1)) }
    }
    return found
  }
}
