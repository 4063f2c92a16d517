import KeyGateProof

extension Keyring {
  /// The SSH keys that have signed through the SSH agent. Only what is public of each is kept.
  package var sshKeys: [KeyRecord] { (usedForServers ?? []).filter(\.credential.isForSSH) }
}

extension KeyRecord {
  /// An SSH key, as the keys are asked for it and the log names it.
  package init(sshKey credential: Credential, named name: String, policy: Policy = .touch) throws {
    self.init(name: name, credential: credential, policy: policy, model: "", enrolledAt: 0)
    id = try credential.sshKeyID
  }
}
