import KeyGate
import KeyGateAgent

/// What the AWS tools read from a `credential_process`.
private struct ProcessCredentials: Encodable {
  let version = 1
  let accessKeyID: String
  let secretAccessKey: String
  let sessionToken: String?
  let expiration: String?

  private enum CodingKeys: String, CodingKey {
    case version = "Version"
    case accessKeyID = "AccessKeyId"
    case secretAccessKey = "SecretAccessKey"
    case sessionToken = "SessionToken"
    case expiration = "Expiration"
  }
}

extension Run {
  func credentialAWS() async throws -> Permit {
    let found = try await prompting(context()) {
      try await $0.vault.awsCredentials(prefix: operand)
    }
    if let warning = found.warning { noteBesideTool("warning: \(warning)") }
    try Output.verbatimJSON(
      ProcessCredentials(
        accessKeyID: found.accessKeyID.unprotectedText,
        secretAccessKey: found.secretAccessKey.unprotectedText,
        sessionToken: found.sessionToken?.unprotectedText, expiration: found.expiration))
    return found.permit
  }
}
