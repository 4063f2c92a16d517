import KeyGateAgent
import KeyGateLogins
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateVault

extension Vault {
  /// kubectl runs its helper again after each failure and each 401, several times in one command.
  private static let kubectlRetryTime = Duration.seconds(60)

  /// A secret that holds a token, or a client certificate with its private key.
  public func kubernetesCredentials(_ name: String) async throws(KeyGateError)
    -> KubernetesCredentials
  {
    try await kubernetesCredentialsWithPermit(name).credentials
  }

  package func kubernetesCredentialsWithPermit(_ name: String) async throws(KeyGateError) -> (
    credentials: KubernetesCredentials, permit: Permit
  ) {
    try await context.perform { call in
      try VaultContents.check(name: name)
      let time = Self.kubectlRetryTime
      let proviso =
        call.context.host.tool == nil ? "" : ", and again if it retries within \(time.shortText)"
      let action = Action(.readSecrets, "Give kubectl its login\(proviso)", releasing: [name])
      let released = try call.release(
        action, allowsLease: true,
        taking: { opened in
          let values = Result { try opened.values(for: SecretSelection(action)) }
          let held = (try? values.get()) ?? [:]
          call.leaseToTool(held, complete: [.name(name)], from: opened, for: time)
          return try values.get()
        })
      return (try KubernetesCredentials(released.secrets[name]!, named: name), released.permit)
    }
  }
}
