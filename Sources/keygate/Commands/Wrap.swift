import Glibc
import KeyGate

extension Run {
  func wrap() throws {
    let folder = WrapperFolder(try locations())
    let passedOn = Option.ask + [.fresh, .secret]
    guard !invocation.has(.list) else {
      guard invocation.operands.isEmpty, !(passedOn + [.when]).contains(where: invocation.has)
      else {
        throw invocation.misuse("--list stands alone.")
      }
      for wrapper in try folder.list() { try Output.result(Self.describe(wrapper)) }
      return
    }
    guard !invocation.operands.isEmpty else { throw invocation.misuse("NAME is missing.") }
    // A bad value is refused now, not at each use.
    _ = try (request("", on: gate()), SecretBinding.all(in: invocation))
    let options = passedOn.filter(invocation.has).flatMap { option in
      option.placeholder == nil
        ? [option.flag] : invocation.values(option).flatMap { [option.flag, $0] }
    }
    let wrapper = try Wrapper(name: operand, words: invocation.values(.when), options: options)
    guard ProgramSearch.unwrapped(operand) != nil else {
      throw KeyGateError(
        .notFound, "There is no program \(operand.quoted) on PATH to wrap.",
        hint: "Check its spelling, or install it first.")
    }
    let old = try folder.install(wrapper, keygate: ownPath)
    try Output.success("Wrapped \(Self.describe(wrapper)).")
    if let old, old != wrapper {
      Output.note("note: It replaces the earlier wrapper, \(Self.describe(old)).")
    }
    Output.note(
      folder.isFirstOnPath(for: operand)
        ? "note: In shells that are already open, run `hash -r`."
        : "note: It has no effect yet. \(folder.pathAdvice.escaped)")
  }

  func unwrap() throws {
    try WrapperFolder(locations()).remove(operand)
    try Output.success("Unwrapped \(operand.quoted).")
  }

  private static func describe(_ wrapper: Wrapper) -> String {
    let when =
      wrapper.words.isEmpty
      ? "always" : "on " + wrapper.words.map(\.shellQuoted).joined(separator: " or ")
    let options =
      wrapper.options.isEmpty
      ? "" : ", with " + wrapper.options.map(\.shellQuoted).joined(separator: " ")
    return "\(wrapper.name): gated \(when)\(options)".escaped
  }

  private var ownPath: String {
    guard let path = realpath("/proc/self/exe", nil) else { return "keygate" }
    defer { free(path) }
    return String(cString: path)
  }
}
