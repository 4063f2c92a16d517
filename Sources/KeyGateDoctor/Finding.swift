import KeyGateProof

/// One result of `keygate doctor`.
public struct Finding: Encodable, Equatable, Sendable {
  /// How much a finding matters. Only a fault keeps KeyGate from working.
  public enum Level: String, Encodable, Sendable { case ok, note, fault }

  /// What was checked, such as `devices` or `vault`.
  public let check: String
  public let level: Level
  /// What was found, in words that are safe to print.
  public package(set) var message: String
  /// What to do about it.
  public package(set) var fix: String?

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
