import CWrapper
import Glibc
import KeyGateAgent
import KeyGateOS
import KeyGateProcess

/// A call of a wrapper, and the real program that it goes to.
package struct WrappedCall {
  package let wrapper: Wrapper
  /// The real program's path.
  package let program: [UInt8]
  /// What that program gets, starting with its name.
  package let arguments: [[UInt8]]
  private let file: [UInt8]
  private let target: wrapper_target

  /// The file in a folder of wrappers that running `name`, which was found at `path`, leads to:
  /// that file itself, or the one that a version manager's shim may hand the call to.
  package static func wrapperFile(for name: [UInt8], foundAt path: [UInt8]) -> [UInt8]? {
    if let file = resolvedPath(path), ProgramSearch.holdsWrappers(file.folder) { return path }
    guard name != path, wrapper_is_in_shim_folder(path.cString) else { return nil }
    return try? ProgramSearch.resolve(
      name, in: ProgramSearch.folders.filter(ProgramSearch.holdsWrappers))
  }

  /// The wrapper at `path`, or nil if that is any other file.
  package static func wrapper(at path: [UInt8]) throws -> Wrapper? {
    guard let file = try? Descriptor(open(path.cString, O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
      try file.status().st_size <= WrapperFile.sizeLimit,
      let bytes = try? file.readAll(limit: WrapperFile.sizeLimit)
    else { return nil }
    return try WrapperFile(bytes, path: path.shellQuoted)?.wrapper
  }

  /// Throws `ENOENT` if there is no real program, or `ELOOP` if only shims stand for it.
  package init(of wrapper: Wrapper, at file: [UInt8], arguments: [[UInt8]]) throws(SystemError) {
    var target = wrapper_target()
    let failure = withCStrings(Array(arguments.dropFirst())) {
      wrapper_find_target(file.cString, wrapper.name, arguments[0].cString, $0, &target)
    }
    guard failure == 0 else { throw SystemError(failure) }
    program = withUnsafeBytes(of: &target.path) { Array($0.prefix { $0 != 0 }) }
    self.arguments = target.is_named_by_path ? [program] + arguments.dropFirst() : arguments
    self.wrapper = wrapper
    self.file = file
    self.target = target
  }

  /// Lets the call through once more, should the program be a shim that hands it back.
  package func handOver(to process: pid_t, with _: Permit) {
    var target = target
    target.call.is_approved = 1
    wrapper_hand_over(file.cString, &target, process)
  }
}
