import KeyGateInventory
import KeyGateProof

/// Where a request to the laptop came from. None of it is the server's word about itself.
package struct RemoteHost: Equatable, Sendable {
  /// The host that the user gave to `keygate ssh`.
  package let name: String
  /// The fingerprint of the host key that an approval is good for.
  package let hostKey: String
  /// That host passed the request on, and `hostKey` is what it says of the host beyond.
  package let isForwardedOn: Bool

  package init(name: String, hostKey: String, isForwardedOn: Bool) {
    self.name = name
    self.hostKey = hostKey
    self.isForwardedOn = isForwardedOn
  }

  var text: String {
    isForwardedOn ? "a second host (\(hostKey)), forwarded on through \(name)" : name
  }
}

extension Action {
  /// A server's request, on the laptop.
  package static func approveForServer(
    _ host: RemoteHost, _ claims: ServerClaims, serverDigest: String
  )
    -> Action
  {
    var action = Action(
      .remote,
      ServerNames.summary(from: host.text)
        + "\(claims.service.quoted) for \(claims.account.quoted)",
      command: claims.command)
    action.envelope = .onLaptop(claims: claims, hostKey: host.hostKey, serverDigest: serverDigest)
    return action
  }

  static func enrollForServer(_ host: RemoteHost) -> Action {
    Action(.remoteEnroll, "Enrol your key on \(host.text)")
  }
}
