import Glibc

/// libFuzzer's entry. It is compiled into one module with the library and the argument parser.
@_cdecl("LLVMFuzzerTestOneInput")
public func fuzz(_ start: UnsafePointer<UInt8>, _ count: Int) -> CInt {
  do { try parser.check(Array(UnsafeBufferPointer(start: start, count: count))) } catch {
    precondition(error is KeyGateError, "a refusal must be a KeyGateError")
  }
  return 0
}

private let parser = Parser(rawValue: String(cString: getenv("PARSER")))!

private enum Parser: String {
  case arguments, settings, dotenv, vault, u2f, stack, wrapper, pattern

  func check(_ bytes: [UInt8]) throws {
    switch self {
    case .arguments:
      let invocation = try Invocation(
        parsing: bytes.split(separator: 0x0a, omittingEmptySubsequences: false).map(Array.init))
      precondition(invocation.command != .exec || !invocation.program.isEmpty)
      _ = try (invocation.policy(), invocation.duration(.timeout, within: Settings.timeoutRange))
      _ = try SecretBinding.all(in: invocation)
      _ = try LogFilter(invocation, now: 0)
    case .settings:
      let settings = try Settings(parsing: bytes, path: "")
      precondition((1...10).contains(settings.attempts) && settings.lockout > .zero)
    case .dotenv:
      var vault = VaultContents(policy: .touch, recoveryRecipient: "age1")
      let secrets = try DotEnv.parse(SecretBytes(bytes), path: "").secrets
      for (name, value) in secrets { vault.set(name, to: value) }
      let again = try! VaultContents(parsing: vault.serialized(), path: "")
      precondition(secrets.allSatisfy { try! again.value(of: $0.key).matches($0.value) })
    case .vault:
      let vault = try VaultContents(parsing: SecretBytes(bytes), path: "")
      let again = try! VaultContents(parsing: vault.serialized(), path: "")
      precondition(again.names == vault.names && again.readers == vault.readers)
    case .u2f:
      for entry in U2FFile(bytes).entries {
        precondition(entry.credential.publicKey.count == entry.credential.algorithm.publicKeySize)
      }
    case .wrapper:
      guard let wrapper = try WrapperFile(bytes, path: "")?.wrapper else { return }
      _ = wrapper.rule(gating: [])
    case .pattern:
      let lines = bytes.filter { $0 != 0 }.split(separator: 0x0a).map(Array.init)
      guard let pattern = lines.first.flatMap({ String(validating: $0, as: UTF8.self) }) else {
        return
      }
      let wrapper = try Wrapper(name: "tool", words: [], patterns: [pattern], options: [])
      // A pattern gates its own words, and more arguments never open the gate.
      let own = lines[0].split(whereSeparator: " \t\r".utf8.contains).map(Array.init)
      precondition(wrapper.rule(gating: own) != nil && wrapper.rule(gating: lines + own) != nil)
    case .stack:
      let stack = PamStack(bytes)
      precondition(stack.bytes == bytes)
      guard stack.keyGateLines.isEmpty else { return }
      let included = PamStack(Array("auth required pam_unix.so\n".utf8))
      for mode in [PamMode.secondFactor(.touch), .passwordless(.verify)] {
        guard let enabled = try? stack.enabling(mode, includes: { _ in included }) else { continue }
        precondition(!PamStack(enabled.bytes).keyGateLines.isEmpty)
        precondition(PamStack(enabled.bytes).disabling { _ in included }.keyGateLines.isEmpty)
      }
    }
  }
}
