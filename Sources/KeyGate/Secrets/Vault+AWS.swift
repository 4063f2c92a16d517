import FoundationEssentials
import KeyGateAgent
import KeyGateLogins
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateVault

/// What the AWS tools need in order to sign requests.
public struct AWSCredentials: Sendable {
  public let accessKeyID: SecretBytes
  public let secretAccessKey: SecretBytes
  public let sessionToken: SecretBytes?
  /// In ISO 8601, as it was stored.
  public let expiration: String?
  package let permit: Permit
  /// What to tell the person, if they have just approved credentials that are about to expire.
  package let warning: String?
}

extension Vault {
  /// botocore runs its helper again before every call in the last 15 minutes.
  private static let refreshTime = Duration.seconds(16 * 60)
  /// How long a program that tries again is told, with no touch, that its credentials have expired.
  private static let expiredTime = Duration.seconds(3600)

  /// The secrets `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY` under `prefix`, with
  /// `AWS_SESSION_TOKEN` and `AWS_CREDENTIAL_EXPIRATION` if they are there. It throws if they have
  /// expired.
  public func awsCredentials(prefix: String) async throws(KeyGateError) -> AWSCredentials {
    try await context.perform { call in
      let folder = try SecretPattern.folder(named: prefix)
      let names = ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "CREDENTIAL_EXPIRATION"]
        .map { folder + "AWS_" + $0 }
      // The expiry is not known until the vault is open, and what is signed must cover the lease.
      let proviso =
        call.context.host.tool == nil ? "" : ", and again with no touch if it is about to expire"
      let action = Action.giveLogin(tool: "AWS", place: folder + proviso, secrets: names)
      var warning: String?
      let released = try call.release(
        action, allowsLease: true,
        taking: { opened in
          let values = try opened.values(for: SecretSelection(action))
          warning = Self.leaseNearExpiry(values, from: opened, names: names, call)
          return values
        })
      let values = names.map { released.secrets[$0] }
      // `echo` leaves one, and none of these can hold one.
      for value in values { value?.removeLineEnding() }
      if let expiration = values[3], let left = Self.timeLeft(until: expiration), left <= .zero {
        throw KeyGateError(
          .invalidInput,
          "The AWS credentials under \(folder.quoted) expired at \(expiration.unprotectedText.trimmed).",
          hint: "Store new ones with `keygate secret import FILE --prefix \(folder.shellQuoted)`. "
            + "If these do not expire, run `keygate secret remove \(names[3].shellQuoted)`.")
      }
      guard let id = values[0], let key = values[1] else {
        let name = names[values[0] == nil ? 0 : 1]
        throw KeyGateError(
          .notFound, "No secret is named \(name.quoted).",
          hint: "Store it with `keygate secret set \(name.shellQuoted)`.")
      }
      return AWSCredentials(
        accessKeyID: id, secretAccessKey: key, sessionToken: values[2],
        expiration: values[3]?.unprotectedText, permit: released.permit, warning: warning)
    }
  }

  /// Near the expiry an SDK asks at every call, in the hope of newer credentials. A lease gives it
  /// the same answer again. Returns what to tell the person.
  private static func leaseNearExpiry(
    _ values: [String: SecretBytes], from opened: OpenedSecrets, names: [String],
    _ call: ContextCall
  ) -> String? {
    let expiration = names[3]
    guard let left = values[expiration].flatMap(timeLeft(until:)), left < refreshTime else {
      return nil
    }
    let complete = names.map(SecretPattern.name)
    guard left > .zero else {
      let time = values.filter { $0.key == expiration }
      call.leaseToTool(time, complete: complete, from: opened, for: expiredTime)
      return nil
    }
    let warning = "These AWS credentials expire in \(left.clockText)."
    guard call.leaseToTool(values, complete: complete, from: opened, for: left) else {
      return warning
    }
    return warning + " Until then, the program that asked gets them again with no touch."
  }

  /// Nil for a time in another form, which is left for the SDK to read.
  private static func timeLeft(until expiration: SecretBytes) -> Duration? {
    let text = expiration.unprotectedText.trimmed
    let styles = [false, true].map { Date.ISO8601FormatStyle(includingFractionalSeconds: $0) }
    let date = styles.compactMap { try? $0.parse(text) }.first
    return date.map { .seconds($0.timeIntervalSinceNow) }
  }
}
