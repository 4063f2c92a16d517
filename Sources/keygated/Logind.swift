import Glibc
import KeyGateOS
import KeyGateWire

/// sudo sets no `PAM_RHOST`, even over SSH, so only logind knows that such a caller is remote.
enum Logind {
  private typealias GetSession =
    @convention(c) (Int32, UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>) -> Int32
  private typealias IsRemote = @convention(c) (UnsafePointer<CChar>?) -> Int32

  private static let library =
    access("/run/systemd/seats", F_OK) == 0 ? SharedLibrary("libsystemd.so.0") : nil

  /// False where there is no logind or no session: the check is a courtesy, and grants nothing.
  static func isRemote(_ connection: Channel) -> Bool {
    guard let getSession = library?.function("sd_peer_get_session", as: GetSession.self),
      let isRemote = library?.function("sd_session_is_remote", as: IsRemote.self)
    else { return false }
    var session: UnsafeMutablePointer<CChar>?
    defer { free(session) }
    return getSession(connection.socket.raw, &session) >= 0 && isRemote(session) > 0
  }
}
