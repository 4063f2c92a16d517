import KeyGateKeys
import KeyGateProof

// The wording of the SSH agent's refusals.
extension KeyGateError {
  static let unknownSSHData = Self(
    .notAllowed,
    "That is neither an SSH login nor what `ssh-keygen -Y sign` signs, so it was refused.",
    hint: "If you meant it, as for a certificate, give the program the key's own file and no agent."
  )

  static let loginToOtherSession = Self(
    .notAllowed, "The login is not for the host that its connection named, so it was refused.",
    hint: "If it came through a server, stop forwarding your agent there.")

  static let destinationNotAllowed = Self(
    .notAllowed, "That SSH key was added with `ssh-add -h`, which does not allow this.",
    hint: "If it is wanted, add the key again with that destination, or with none.")

  static let changeByServer = Self(
    .notAllowed, "A server cannot change the SSH agent's keys, or lock it.",
    hint: "Run `ssh-add` on your own computer.")

  static let sshAgentLocked = Self(
    .notAllowed, "The SSH agent is locked.", hint: "Unlock it with `ssh-add -X`.")

  static let unreadableSSHAdd = Self(
    .invalidInput, "KeyGate does not know that kind of key or constraint, so it changed nothing.",
    hint: "Leave the newest option out, or upgrade KeyGate.")

  static let noOrdinaryAgent = Self(
    .notFound,
    "KeyGate holds only keys that need a touch, and there is no other agent for this one.",
    hint: #"Run `eval "$(ssh-agent)"`, then `eval "$(keygate ssh-agent)"`, and add the key again."#)

  static let ordinaryAgentDidNotLock = Self(
    .notAllowed, "Your other agent refused to be locked, so KeyGate's was not locked either.",
    hint: "Remove the keys instead, with `ssh-add -D`.")

  static func notForSSH(_ relyingParty: String) -> Self {
    Self(
      .notAllowed,
      "That key is for \(relyingParty.quoted), so it could sign in to something other than SSH.",
      hint: "Make one whose application starts with `ssh:`, as `ssh-keygen -t ed25519-sk` does.")
  }

  static func sshKeyElsewhere(_ key: KeyRecord) -> Self {
    Self(
      .notFound, "The SSH key \(key.name.quoted) is not on the attached security key.",
      hint: "Plug in the one that it was made on, unless another of your SSH keys will do.")
  }

  /// `keygate remove` and `--timeout` are no help with an SSH key.
  func aboutSSHKey(on engine: Engine) -> Self {
    let advice: String
    switch (code, cause) {
    case (.counterWentBack, _):
      advice =
        "Replace that SSH key. If you restored the security key from a backup yourself, delete "
        + "\(engine.locations.ledger.path.shellQuoted)."
    case (_, .pinNotTyped): advice = "Try again. `keygate config timeout 2m` allows longer."
    default: return self
    }
    var error = Self(code, message, hint: advice, cause: cause)
    error.attempts = attempts
    return error
  }
}
