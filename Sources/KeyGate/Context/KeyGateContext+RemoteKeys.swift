import KeyGateEnrollment
import KeyGateOS
import KeyGateProof

// The keys that answer a server through SSH.
extension KeyGateContext {
  package func remoteKeys() async throws(KeyGateError) -> [RemoteKeys.Entry] {
    try await perform { try RemoteKeys($0.engine).list() }
  }

  /// `agent` is the socket that sshd forwards.
  package func enrollRemoteKey(name: String?, policy: Policy, over agent: Descriptor?)
    async throws(KeyGateError) -> RemoteKeys.Entry
  {
    try await perform {
      try RemoteKeys($0.engine).enroll(name: name, policy: policy, over: agent, for: $0.caller())
    }
  }

  package func importRemoteKeys(_ lines: [SSHKeyLine], name: String?, policy: Policy)
    async throws(KeyGateError) -> [RemoteKeys.Imported]
  {
    try await perform { try RemoteKeys($0.engine).add(lines, name: name, policy: policy) }
  }
}
