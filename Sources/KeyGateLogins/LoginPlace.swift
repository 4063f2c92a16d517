import FoundationEssentials
import KeyGateOS
import KeyGateProof

/// What a login is for. Each place has a secret of its own, such as `git/https/github.com`.
public struct LoginPlace: Equatable, Sendable {
  package static let dockerFolder = "docker/"
  static let gitFolder = "git/"
  private static let addressLimit = 2048

  /// The secret that holds its logins.
  public let secretName: String
  package let tool: String
  /// As the tool spells it.
  package let address: String
  /// git tells a host's accounts apart by name. Docker has one for a registry.
  let hasManyUsers: Bool

  /// A git server.
  /// - Parameters:
  ///   - scheme: git's `protocol`, such as `https`.
  ///   - host: With its port, if it has one.
  ///   - path: The repository, where each has a login of its own.
  public static func git(scheme: String, host: String, path: String? = nil) throws(KeyGateError)
    -> Self
  {
    let host = host.utf8.allSatisfy { $0 < 0x80 } ? host.lowercased() : host
    let address = "\(scheme)://\(host)" + (path.map { "/" + $0 } ?? "")
    guard !scheme.isEmpty, scheme.isAlphanumeric(or: "+.-"), !host.utf8.contains(UInt8(ascii: "/")),
      !host.isEmpty || path != nil
    else { throw unusable(address) }
    let parts = [scheme, host] + (path.map { [$0] } ?? [])
    return try Self(
      tool: "git", address: address, folder: gitFolder, parts: parts, hasManyUsers: true)
  }

  /// A container registry, exactly as Docker names it.
  public static func docker(_ server: String) throws(KeyGateError) -> Self {
    try Self(
      tool: "Docker", address: server, folder: dockerFolder, parts: [server], hasManyUsers: false)
  }

  /// This place, and for a registry each other name under which `docker logout` looks for it.
  var spellings: [LoginPlace] {
    guard secretName.hasPrefix(Self.dockerFolder) else { return [self] }
    let host = address.trimmingPrefix("http://").trimmingPrefix("https://").prefix { $0 != "/" }
    let others = ["", "http://", "https://"].compactMap { try? Self.docker($0 + host) }
    return [self] + others.filter { $0 != self }
  }

  /// The git server whose logins are in this secret, which say that they are for `address`.
  init(gitAddress address: String, storedAs name: String) {
    secretName = name
    tool = "git"
    self.address = address
    hasManyUsers = true
  }

  private init(tool: String, address: String, folder: String, parts: [String], hasManyUsers: Bool)
    throws(KeyGateError)
  {
    guard (1...Self.addressLimit).contains(address.utf8.count) else { throw Self.unusable(address) }
    self.tool = tool
    self.address = address
    self.hasManyUsers = hasManyUsers
    let name = folder + parts.map(Self.spelledAsName).joined(separator: "/")
    do {
      secretName =
        name.count <= 128 ? name : try name.prefix(94) + "__" + sha256(Data(name.utf8)).prefix(32)
    } catch { throw KeyGateError(error) }
  }

  /// Every other byte is `_` and its hexadecimal digits, so no two texts share a spelling.
  private static func spelledAsName(_ text: String) -> String {
    text.utf8.map {
      $0.isAlphanumeric || ".-".utf8.contains($0) ? String(UnicodeScalar($0)) : "_" + $0.hexText
    }.joined()
  }

  private static func unusable(_ address: String) -> KeyGateError {
    KeyGateError(
      .invalidInput, "\(address.quoted) is not the address of a server.",
      hint: "Give one of up to 2,048 bytes, such as https://example.org.")
  }
}
