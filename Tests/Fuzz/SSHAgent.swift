import FoundationEssentials

/// The input is all that a client sends to the SSH agent. A message of any other type stands for the
/// commit that the client has open, or the ordinary agent's list.
func checkWhatTheSSHAgentReads(_ bytes: [UInt8]) {
  let (socket, peer) = connection(thatGives: bytes)
  defer { withExtendedLifetime(peer) {} }
  var path: [HostBinding] = []
  var destinations: [Destination] = []
  var openFile: [UInt8] = []
  while let message = try? AgentMessage(from: socket, by: nil, nil) {
    switch message.kind {
    case .extensionRequest:
      guard let binding = try? HostBinding(message) else { continue }
      path.append(binding)
      _ = (binding.isSignedByHost, HostCertificate(binding.key))
    case .addKey, .addConstrainedKey:
      guard let key = try? AddedKey(message, at: .now()) else { continue }
      precondition(key.identity.credential.isSound)
      precondition(try! JSONDecoder().decode(AddedKey.self, from: key.json()) == key)
      destinations = key.destinations ?? []
      _ = destinations.allowListing(on: path)
    case .sign: checkSigning(message, on: path, destinations, openFile)
    default:
      openFile = message.fields
      _ = (try? message.listedKeys, GitObject(openFile)?.description)
    }
  }
}

private func checkSigning(
  _ message: AgentMessage, on path: [HostBinding], _ destinations: [Destination],
  _ openFile: [UInt8]
) {
  var reader = SSHReader(message.fields)
  guard let credential = try? SSHPublicKey(reader.string()).credential,
    let bytes = try? reader.string(), let data = try? SignedData(bytes, for: credential)
  else { return }
  precondition(credential.relyingParty.utf8.starts(with: "ssh:".utf8))
  // Neither a web site's JSON nor KeyGate's netstrings start so.
  precondition(bytes.starts(with: [0, 0]) || bytes.starts(with: "SSHSIG".utf8))
  if destinations.allow(data, on: path) { precondition(path.allSatisfy(\.isSignedByHost)) }

  var signing = SSHSigning(Data(bytes))
  signing.server = "db1"
  switch data {
  case .login(let login): signing.hostKey = login.hostKey?.fingerprint
  case .message(let signed):
    guard signed.namespace == "git", signed.isHash(of: openFile), GitObject(openFile) != nil else {
      break
    }
    signing.gitObject = Data(openFile)
  }
  let summary = try! Action(signing, with: credential).summary
  precondition(summary.hasPrefix("Forwarded through db1: ") && summary.escaped == summary)
}

/// The input is what the file has in base64, which the fuzzer could not change to any purpose.
func checkSSHIdentityFile(_ bytes: [UInt8]) {
  let text = "-----BEGIN OPENSSH PRIVATE KEY-----\n\(Data(bytes).base64EncodedString())\n-----END"
  for contents in [Array(text.utf8), bytes] {
    guard let file = try? SSHKeyFile(parsing: contents, name: "") else { continue }
    precondition(file.credential.isForSSH && file.identity?.credential.isForSSH != false)
  }
}

/// The input is a host's key, and then a `known_hosts`.
func checkKnownHosts(_ bytes: [UInt8]) {
  var reader = SSHReader(bytes)
  guard let key = try? SSHPublicKey(reader.string()) else { return }
  let known = KnownHosts(of: key, in: [Array(reader.rest)])
  guard known.name(among: ["db1", "[db1]:2222"]) ?? known.name(guessing: ["db1"]) != nil else {
    return
  }
  let listed = HostCertificate(key)?.authority ?? key.plain!
  let texts = [listed, key.plain!].map { Data($0).base64EncodedString().utf8 }
  precondition(texts.contains { reader.rest.contains($0) })
}
