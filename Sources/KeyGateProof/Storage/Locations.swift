import Glibc
import KeyGateOS

/// Where one person's files are: under their home, or in the root-only system store.
package struct Locations: Sendable {
  package let settings: String
  package let data: String
  package let state: String
  /// Nil when there is no runtime folder, and so no grace window.
  package let runtime: String?
  /// Whose system store this is. Nil for a user's own files.
  package let account: Account?
  /// Where attempts are counted, if not with the rest of the state.
  package var attempts: String?

  package static let systemFolder = "/var/lib/keygate"

  package init(settings: String, data: String, state: String, runtime: String?, account: Account?) {
    self.settings = settings
    self.data = data
    self.state = state
    self.runtime = runtime
    self.account = account
  }

  /// Nothing here comes from the environment.
  package static func system(_ account: Account) -> Locations {
    Locations(
      settings: "/etc/keygate/config", data: systemFolder, state: systemFolder, runtime: nil,
      account: account)
  }

  package var keys: PrivateFile { file("keys.json", in: data) }
  package var vault: PrivateFile { file("secrets.age", in: data) }
  package var ledger: PrivateFile { file("state.json", in: attempts ?? state) }
  package var promptLock: PrivateFile { file("prompt.lock", in: state) }
  package var log: PrivateFile { file("log.jsonl", in: state) }
  package var withdrawals: PrivateFile { file("withdrawals", in: state) }
  var refusals: PrivateFile { file("refusals.jsonl", in: state) }
  var queue: PrivateFolder { PrivateFolder(path: file("queue", in: state).path) }

  package func file(_ name: String, in folder: String) -> PrivateFile {
    PrivateFile(
      folder: PrivateFolder(path: folder, isSystem: account != nil),
      name: account.map { "\($0.id).\(name)" } ?? name)
  }
}
