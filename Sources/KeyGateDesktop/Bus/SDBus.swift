import KeyGateOS

/// The functions of sd-bus that KeyGate calls, each named as in C without its prefix.
///
/// libsystemd is loaded on first use, so a request that needs no bus does not pay for it.
struct SDBus: Sendable {
  typealias Handle = OpaquePointer?
  typealias Result = UnsafeMutablePointer<OpaquePointer?>?
  typealias Text = UnsafePointer<CChar>?
  typealias Memory = UnsafeMutableRawPointer?

  /// Nil where there is no libsystemd.
  static let shared = try? SDBus()

  let openUser, openSystem: @convention(c) (Result) -> Int32
  let closeUnref, messageUnref: @convention(c) (Handle) -> Handle
  let getFD, closeContainer, exitContainer: @convention(c) (Handle) -> Int32
  let process: @convention(c) (Handle, Result) -> Int32
  let matchSignal: @convention(c) (Handle, Result, Text, Text, Text, Text, Memory, Memory) -> Int32
  let newMethodCall: @convention(c) (Handle, Result, Text, Text, Text, Text) -> Int32
  let call: @convention(c) (Handle, Handle, UInt64, Memory, Result) -> Int32
  let appendBasic: @convention(c) (Handle, CChar, UnsafeRawPointer?) -> Int32
  let readBasic: @convention(c) (Handle, CChar, Memory) -> Int32
  let openContainer, enterContainer: @convention(c) (Handle, CChar, Text) -> Int32
  let peekType:
    @convention(c) (Handle, UnsafeMutablePointer<CChar>, UnsafeMutablePointer<Text>) -> Int32
  let skip: @convention(c) (Handle, Text) -> Int32
  let getPath, getMember, getDestination: @convention(c) (Handle) -> Text

  private struct Missing: Error {}

  private init() throws {
    guard let library = SharedLibrary("libsystemd.so.0") else { throw Missing() }
    func load<Function>(_ name: String) throws -> Function {
      guard let function = library.function("sd_bus_" + name, as: Function.self) else {
        throw Missing()
      }
      return function
    }
    openUser = try load("open_user")
    openSystem = try load("open_system")
    closeUnref = try load("close_unref")
    messageUnref = try load("message_unref")
    getFD = try load("get_fd")
    closeContainer = try load("message_close_container")
    exitContainer = try load("message_exit_container")
    process = try load("process")
    matchSignal = try load("match_signal")
    newMethodCall = try load("message_new_method_call")
    call = try load("call")
    appendBasic = try load("message_append_basic")
    readBasic = try load("message_read_basic")
    openContainer = try load("message_open_container")
    enterContainer = try load("message_enter_container")
    peekType = try load("message_peek_type")
    skip = try load("message_skip")
    getPath = try load("message_get_path")
    getMember = try load("message_get_member")
    getDestination = try load("message_get_destination")
  }

  /// sd-bus returns a negated `errno`.
  @discardableResult
  static func check(_ result: Int32) throws(SystemError) -> Int32 {
    guard result >= 0 else { throw SystemError(-result) }
    return result
  }
}
