import FoundationEssentials

/// What an SSH key signs in place of a challenge, and what was found out about it. Only the SSH
/// agent makes one, so no root service ever has one.
package struct SSHSigning: Codable, Equatable, Sendable {
  package let data: Data
  /// The server that the request was forwarded through.
  package var server: String?
  /// For a login: the fingerprint of the host's key, and the name under which that is known.
  package var hostKey: String?
  package var hostName: String?
  /// For git: the commit or tag whose hash is in `data`, and the repository that it is for.
  package var gitObject: Data?
  package var repository: String?

  package init(_ data: Data) { self.data = data }
}
