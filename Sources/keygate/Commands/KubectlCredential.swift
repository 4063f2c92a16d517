import FoundationEssentials
import KeyGate
import KeyGateAgent
import KeyGateProcess

/// What kubectl reads from an exec plugin.
private struct ExecCredential: Encodable {
  struct Status: Encodable {
    var token: String?
    var clientCertificateData: String?
    var clientKeyData: String?
  }

  /// What kubectl puts in `KUBERNETES_EXEC_INFO`.
  struct Question: Decodable { let apiVersion: Version }

  enum Version: String, Codable {
    case v1 = "client.authentication.k8s.io/v1"
    case v1beta1 = "client.authentication.k8s.io/v1beta1"
  }

  let apiVersion: Version
  let kind = "ExecCredential"
  var status = Status()
}

extension Run {
  func credentialKubectl() async throws -> Permit {
    let version = try Self.askedVersion()
    var answer = ExecCredential(apiVersion: version ?? .v1)
    var context = try context()
    // A shell in which somebody types this will not ask again, so it gets no lease.
    if version == nil { context.host.tool = nil }
    let (credentials, permit) = try await prompting(context) {
      try await $0.vault.kubernetesCredentialsWithPermit(operand)
    }
    switch credentials {
    case .token(let token): answer.status.token = token.unprotectedText
    case .certificate(let certificate, let key):
      answer.status.clientCertificateData = certificate.unprotectedText
      answer.status.clientKeyData = key.unprotectedText
    }
    try Output.verbatimJSON(answer)
    return permit
  }

  /// Nil unless kubectl, or another client of Kubernetes, has started this process.
  private static func askedVersion() throws -> ExecCredential.Version? {
    guard let json = variable("KUBERNETES_EXEC_INFO") else { return nil }
    guard
      let question = try? JSONDecoder().decode(ExecCredential.Question.self, from: Data(json.utf8))
    else {
      throw KeyGateError(
        .invalidInput, "KUBERNETES_EXEC_INFO asks for a version that KeyGate does not speak.",
        hint:
          "In the kubeconfig, set the user's apiVersion to \(ExecCredential.Version.v1.rawValue).")
    }
    return question.apiVersion
  }
}
