import Glibc

/// What `keygate ssh -A` tells the SSH agent of a connection whose requests it passes on. The agent
/// can then show, pace and count them with that server's other requests.
///
/// It travels in a file of the agent's, so no server or container can send one.
struct Relay: Codable {
  /// The ssh that holds the connection, and reads the terminals of all who share it.
  let ssh: pid_t
  /// See `SSHSessions.Members`.
  let marks: [String]
  /// Where that server's pace and failed attempts are kept.
  let folder: String
  let ordinaryAgent: String?
}
