import Glibc
import KeyGateOS
import KeyGateProcess

/// The programs that lock the screen when logind asks a session to lock.
package enum LockListeners {
  private static let known = [
    "gnome-shell", "ksmserver", "kwin_wayland", "cinnamon-screensaver", "mate-screensaver",
    "xfce4-screensaver", "budgie-screensaver", "light-locker", "xscreensaver-systemd", "xss-lock",
    "hypridle", "swayidle", "systemd-lock-handler", "cosmic-greeter",
  ]

  /// The name of one that this user runs.
  package static func running() -> String? {
    for process in namesInFolder("/proc").compactMap({ pid_t($0) }) {
      var folder = stat()
      guard stat("/proc/\(process)/stat", &folder) == 0, folder.st_uid == geteuid(),
        let status = ProcessStatus(of: process),
        // The kernel keeps 15 bytes of a name.
        let name = known.first(where: { $0.prefix(15) == status.name })
      else { continue }
      if name != "swayidle" || hasLockCommand(swayidle: process) { return name }
    }
    return nil
  }

  /// swayidle listens only if it is given a `lock` command, as an argument or in its settings.
  private static func hasLockCommand(swayidle process: pid_t) -> Bool {
    let arguments = contentsOfSmallFile("/proc/\(process)/cmdline")?.split(separator: 0) ?? []
    if arguments.contains(where: { $0.elementsEqual("lock".utf8) }) { return true }
    let home = String(decoding: environmentBytes("HOME") ?? [], as: UTF8.self)
    return ["\(home)/.config", "/etc"].contains { folder in
      let lines = textLines(of: contentsOfSmallFile("\(folder)/swayidle/config") ?? [])
      return lines.contains { $0.trimmed.hasPrefix("lock ") }
    }
  }
}
