import FoundationEssentials
import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator

/// A throw-away home folder.
package final class Home: Sendable {
  package let path: String

  package static let keys = ".local/share/keygate/keys.json"
  package static let vault = ".local/share/keygate/secrets.age"
  package static let state = ".local/state/keygate/state.json"
  package static let log = ".local/state/keygate/log.jsonl"

  package init() throws {
    path = try Directory(temporary: "keygate-test").path
    for folder in ["run", "bin", "streams"] { mkdir("\(path)/\(folder)", 0o700) }
  }

  deinit { try? FileManager.default.removeItem(atPath: path) }

  package subscript(_ name: String) -> String { "\(path)/\(name)" }

  package var variables: [String: String] { ["HOME": path, "XDG_RUNTIME_DIR": self["run"]] }

  package func has(_ name: String) -> Bool { access(self[name], F_OK) == 0 }
  package func bytes(_ name: String) throws -> [UInt8] {
    Array(try Data(contentsOf: URL(filePath: self[name])))
  }
  package func read(_ name: String) throws -> String {
    String(decoding: try bytes(name), as: UTF8.self)
  }

  package func write(_ name: String, _ text: String, mode: mode_t = 0o600) throws {
    try write(name, Array(text.utf8), mode: mode)
  }

  package func write(_ name: String, _ bytes: [UInt8], mode: mode_t = 0o600) throws {
    let file = URL(filePath: self[name])
    _ = try PrivateFolder(path: file.deletingLastPathComponent().path(percentEncoded: false))
      .create()
    try Data(bytes).write(to: file)
    chmod(self[name], mode)
  }

  package func settings(_ text: String) throws { try write(".config/keygate/config", text) }

  /// A shell script in the folder that is first on a desk's PATH.
  package func script(_ name: String, _ body: String) throws {
    try write("bin/\(name)", "#!/bin/sh\n\(body)\n", mode: 0o700)
  }
}
