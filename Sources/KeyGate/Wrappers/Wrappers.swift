import KeyGateProcess
import KeyGateProjects
import KeyGateProof
import KeyGateWrappers

extension KeyGateContext {
  /// The programs that need approval whenever they are run.
  public var wrappers: Wrappers { Wrappers(context: self) }
}

/// The counterpart of `keygate wrap`. No call asks a key. Writing a wrapper needs the `keygate`
/// program on PATH, since gated calls go to it.
public struct Wrappers: Sendable {
  let context: KeyGateContext

  /// Every wrapper, by name.
  public func list() async throws(KeyGateError) -> [Wrapper] {
    try await withFolder { try $0.list().map(\.wrapper) }
  }

  /// One program's wrapper. It throws if there is none.
  public func wrapper(named name: String) async throws(KeyGateError) -> Wrapper {
    try await withFolder { try $0.wrapper(named: name) }
  }

  /// Wraps a program that is on PATH, and returns the wrapper that this one replaced.
  @discardableResult
  public func install(_ wrapper: Wrapper) async throws(KeyGateError) -> Wrapper? {
    try await withFolder { folder in
      try folder.checkProgramExists(wrapper.name)
      return try folder.install(wrapper)
    }
  }

  /// Removes a program's wrapper.
  public func remove(_ name: String) async throws(KeyGateError) {
    try await withFolder { try $0.remove(name) }
  }

  /// Writes every wrapper again with its rules unchanged, as after an upgrade, and returns them.
  @discardableResult
  public func renew() async throws(KeyGateError) -> [Wrapper] {
    try await withFolder { folder in
      let wrappers = try folder.list().map(\.wrapper)
      for wrapper in wrappers { try folder.install(wrapper) }
      return wrappers
    }
  }

  /// What the person must do before typing `name` reaches its wrapper. Nil if it does already.
  public func pathAdvice(for name: String) async throws(KeyGateError) -> String? {
    try await withFolder { $0.isFirstOnPath(for: name) ? nil : $0.pathAdvice.escaped }
  }

  private func withFolder<Value: Sendable>(
    _ work: @escaping @Sendable (WrapperFolder) throws -> Value
  ) async throws(KeyGateError) -> Value {
    try await context.perform(needsSettings: false) { try work($0.wrappers) }
  }
}

extension Wrapper {
  /// Describes a wrapper. With no word and no pattern, it gates every call.
  /// - Parameters:
  ///   - name: The program, as it is typed.
  ///   - words: Gate a call that has one of these as an argument.
  ///   - patterns: Gate a call whose arguments fit one of these, as with `--match`.
  ///   - policy: Nil takes it from the settings at each call.
  ///   - reason: Shown and signed beside each gated call.
  ///   - secrets: For each variable of a gated call, the name of the secret that it holds.
  public init(
    _ name: String, when words: [String] = [], matching patterns: [String] = [],
    policy: Policy? = nil, reason: String? = nil, secrets: [String: String] = [:]
  ) throws(KeyGateError) {
    let sources = secrets.sorted(by: <).map { SecretSource.secret($1, variable: $0) }
    try self.init(
      name, when: words, matching: patterns, policy: policy, reason: reason, environment: sources)
  }

  /// Describes a wrapper whose gated calls get the variables of `sources`. The path of a `.env` file
  /// is made absolute, so that the folder of a call cannot choose the secrets. With
  /// `givesSecretsAlways`, every other call gets them too.
  public init(
    _ name: String, when words: [String] = [], matching patterns: [String] = [],
    policy: Policy? = nil, reason: String? = nil, environment sources: [SecretSource],
    givesSecretsAlways: Bool = false
  ) throws(KeyGateError) {
    var options: [String] = []
    if let policy { options += ["--policy", policy.rawValue] }
    if let reason { options += ["--reason", reason] }
    do {
      options += try sources.flatMap { try $0.wrapperFlags }
      options += try Self.envFileFlags(of: sources)
      // A zero byte ends a field of the stored wrapper, and no argument can hold one.
      guard !(words + patterns + options).contains(where: { $0.utf8.contains(0) }) else {
        throw KeyGateError(.usage, "A wrapper's text holds a zero byte.", hint: "Leave it out.")
      }
      self = try Wrapper(
        name: name, words: words, patterns: patterns, options: options,
        givesSecretsAlways: givesSecretsAlways)
    } catch { throw KeyGateError(error) }
  }

  /// On a command line, each flag stands for all of its files.
  private static func envFileFlags(of sources: [SecretSource]) throws -> [String] {
    let all: [EnvFileOptions] = sources.compactMap { source in
      switch source {
      case .envFile: []
      case .envFileWithOptions(_, let options): options
      case .secret, .prefix, .file: .none
      }
    }
    guard let options = all.first else { return [] }
    guard all.allSatisfy({ $0 == options }) else {
      throw KeyGateError(
        .usage, "A wrapper reads all of its files in one way.", hint: "Give each the same options.")
    }
    return (options.contains(.expand) ? ["--expand"] : [])
      + (options.contains(.keepEnvironment) ? ["--keep-env"] : [])
  }
}

extension SecretSource {
  /// As a wrapper passes it to `keygate exec`.
  package var wrapperFlags: [String] {
    get throws {
      try check()
      switch self {
      case .secret(let name, let variable): return ["--secret", "\(variable)=\(name)"]
      case .file(let name, let variable): return ["--secret-file", "\(variable)=\(name)"]
      case .prefix(let prefix): return ["--secret-prefix", prefix]
      case .envFile(let path), .envFileWithOptions(let path, _):
        return [
          "--env-file",
          path.hasPrefix("/")
            ? path : String(decoding: workingFolder(), as: UTF8.self) + "/" + path,
        ]
      }
    }
  }
}
