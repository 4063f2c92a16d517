import CLinux
import FoundationEssentials
import Glibc

/// The input is all that a server sends to `keygate ssh`.
func checkWhatALaptopReads(_ bytes: [UInt8]) {
  let (socket, peer) = connection(thatGives: bytes)
  defer { withExtendedLifetime(peer) {} }
  while let message = try? AgentMessage(from: socket, by: nil, nil) {
    if let hostKey = try? HostBinding(message).key.fingerprint {
      precondition(hostKey.utf8.count == 50)
    }
    guard case .approve(let claims, let digest, let credentials) = try? ServerRequest(message)
    else { continue }
    for credential in credentials {
      let key = try! credential.recordOnLaptop()
      precondition(key.isSound && key.credential.relyingParty == "keygate:remote")
    }
    let host = RemoteHost(name: "db1", hostKey: "", isForwardedOn: false)
    let request = Request(
      .approveForServer(host, claims, serverDigest: digest), reason: nil, policy: claims.policy,
      requester: Requester(process: 1, chain: ["ssh"], folder: []))
    let lines = Prompt(request, timeout: .seconds(1)).lines
    precondition(lines[0].hasPrefix("Approve a request from db1, which claims"))
    precondition(lines.joined().utf8.allSatisfy { $0 >= 0x20 })
  }
}

/// The input is all that a forwarded socket answers: a list, two signatures and a reply of KeyGate's.
func checkWhatAServerReads(_ bytes: [UInt8]) {
  let (socket, peer) = connection(thatGives: bytes)
  defer { withExtendedLifetime(peer) {} }
  let agent = try! ForwardedAgent(socket, timeout: .seconds(1), Cancellation())
  let credentials = ((try? agent.keys()) ?? []).compactMap { try? Credential(sshKey: $0, id: nil) }
  var assertions = credentials.prefix(2).compactMap { try? agent.sign([], with: $0) }
  if case .signed(_, let assertion, _, _) = try? agent.ask(.enroll(policy: .touch, credentials: []))
  {
    assertions.append(assertion)
  }
  for assertion in assertions {
    for credential in credentials.prefix(2) {
      precondition(
        (try? assertion.verify(Data("fresh".utf8), by: credential, requiring: .touch)) == nil)
    }
  }
}

func checkSSHKeyFile(_ bytes: [UInt8]) throws {
  for line in try SSHKeyLine.all(in: bytes, path: "") {
    let again = try! SSHKeyLine.all(in: Array(line.text.utf8), path: "")
    precondition(again.map(\.credential) == [line.credential] && again[0].policy == line.policy)
  }
}

/// The peer stays open, so that it takes requests.
func connection(thatGives bytes: [UInt8]) -> (socket: Descriptor, peer: Descriptor) {
  var ends: [Int32] = [-1, -1]
  precondition(socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue), 0, &ends) == 0)
  precondition(write(ends[1], bytes, bytes.count) == bytes.count)
  shutdown(ends[1], Int32(SHUT_WR))
  return (try! Descriptor(ends[0]), try! Descriptor(ends[1]))
}
