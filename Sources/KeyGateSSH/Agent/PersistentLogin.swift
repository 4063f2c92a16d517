/// What was known of an ssh as it logged in, for when ControlPersist has wiped its arguments.
struct PersistentLogin: Codable, Equatable {
  let sessionID: [UInt8]
  /// As the person named it.
  let host: String?
  /// As the prompt names it.
  let hostName: String?
  let ordinaryAgent: String?
}
