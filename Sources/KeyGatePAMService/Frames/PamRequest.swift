import KeyGateProof

/// What the module asks: a policy, a manner with three flags, a 16-bit timeout, a 32-bit uid if the
/// module found the account, the user, a NUL, the service.
package struct PamRequest: Equatable, Sendable {
  /// How the module stands to the person.
  package enum Manner: UInt8, Sendable {
    /// It can put a prompt to them.
    case conversing
    /// They pressed Enter alone at a locker.
    case withoutPIN
    /// They typed a text at a locker and marked it as the PIN. The module holds it.
    case withPIN
    /// It waits beside a locker's password field, and nobody has asked for the key yet.
    case inParallel
  }

  /// These give the typed password to the first prompt, whatever it asks for.
  package static let blindServices: Set = ["swaylock", "hyprlock", "sshd"]

  /// Nil where the module's line leaves the choice to the settings.
  package let policy: Policy?
  package let timeout: Duration?
  package let manner: Manner
  package let isRemote: Bool
  /// The line has the option `remote`.
  package let allowsForwarding: Bool
  /// The line has the option `keyring`.
  package let wantsPassword: Bool
  package let user: String
  package let userID: UInt32?
  package let service: String

  package init(payload bytes: [UInt8], hasUserID: Bool = false) throws(Frame.Garbled) {
    let policies: [Policy?] = [nil, .touch, .verify, .fingerprint]
    let names = bytes.dropFirst(hasUserID ? 8 : 4).split(
      separator: 0, omittingEmptySubsequences: false)
    guard names.count == 2, bytes[0] < policies.count, bytes[1] & 0xf <= 7,
      let manner = Manner(rawValue: bytes[1] >> 4),
      // Repairing bad UTF-8 could turn one account's name into another's.
      let user = String(validating: names[0], as: UTF8.self)
    else { throw Frame.Garbled() }
    let seconds = Int(bytes[2]) << 8 | Int(bytes[3])
    guard seconds <= 3600 else { throw Frame.Garbled() }

    policy = policies[Int(bytes[0])]
    timeout = seconds == 0 ? nil : .seconds(seconds)
    self.manner = manner
    isRemote = bytes[1] & 1 == 1
    allowsForwarding = bytes[1] & 2 == 2
    wantsPassword = bytes[1] & 4 == 4
    self.user = user
    userID = hasUserID ? bytes[4..<8].reduce(0) { $0 << 8 | UInt32($1) } : nil
    service = String(decoding: names[1], as: UTF8.self)
  }
}
