/// A physical key, with its number in `keygate-sim`.
enum Key: Int, CaseIterable, Comparable {
  case blue = 1
  case red, green

  static let withSensor = green

  static func < (first: Key, second: Key) -> Bool { first.rawValue < second.rawValue }
}

enum User: String, CaseIterable { case alice, bob }

/// No step asks for the policy `fingerprint`. A finger serves for `verify`.
enum Policy: String, CaseIterable, Decodable { case touch, verify }

/// The PAM services of the machine.
enum Service: String, CaseIterable { case sudo, vpn }

/// A value that is unique in a life, so that it can be recognised wherever it turns up.
typealias Token = String

/// A place that has keys, attempts and perhaps a vault. The raw value of a home is its name for `as`.
enum Store: String, CaseIterable, Codable {
  case laptop = "alice"
  case desktop = "alice-desktop"
  case bob
  case aliceSystem = "alice-system"
  case bobSystem = "bob-system"

  enum File: String, CaseIterable {
    case keys = "keys.json"
    case vault = "secrets.age"
    case state = "state.json"
  }

  static let homes: [Store] = [.laptop, .desktop, .bob]
  static let synced: [Store] = [.laptop, .desktop]
  static let system: [Store] = [.aliceSystem, .bobSystem]

  var user: User { self == .bob || self == .bobSystem ? .bob : .alice }
  var isSystem: Bool { Self.system.contains(self) }

  /// The same person's other store on the same machine.
  var neighbour: Store? {
    guard self != .desktop else { return nil }
    return isSystem ? user.home : user.system
  }

  /// Names the stores that may come to hold the same secrets.
  var family: String { self == .desktop ? Store.laptop.rawValue : rawValue }

  /// How the paths of its recovery keys start.
  var recoveryPrefix: String { "/run/safe/\(family)." }

  /// The folder with its keys and its vault. Both system stores share one.
  var folder: String {
    isSystem ? "/var/lib/keygate" : "/var/home/\(rawValue)/.local/share/keygate"
  }

  func path(of file: File, uid: Int) -> String {
    if isSystem { return "\(folder)/\(uid).\(file.rawValue)" }
    return
      "\(file == .state ? "/var/home/\(rawValue)/.local/state/keygate" : folder)/\(file.rawValue)"
  }
}

extension User {
  var home: Store { self == .alice ? .laptop : .bob }
  var system: Store { self == .alice ? .aliceSystem : .bobSystem }
}
