import KeyGateModel
import KeyGateOS

/// One result of `keygate doctor`.
package struct Finding: Encodable, Equatable, Sendable {
  package enum Level: String, Encodable, Sendable { case ok, note, fault }

  /// Which link of the chain this is about.
  package let check: String
  package let level: Level
  package var message: String
  package var fix: String?

  package init(_ check: String, _ level: Level, _ message: String, fix: String? = nil) {
    self.check = check
    self.level = level
    self.message = message.escaped
    self.fix = fix?.escaped
  }

  package init(_ check: String, _ level: Level = .fault, _ error: any Error) {
    let error = KeyGateError(error)
    self.init(check, level, error.message, fix: error.hint)
  }

  /// What `describe` returns is fine. What it throws is a fault.
  package init(_ check: String, describe: () throws -> String) {
    do { self.init(check, .ok, try describe()) } catch { self.init(check, .fault, error) }
  }
}
