/// authenticatorMakeCredential.
extension Authenticator {
  func makeCredential(_ request: CBOR) throws(Status) -> CBOR {
    let configuration = configuration
    let challenge = try required(request[1]?.bytes)
    let name = try required(request[2]?["id"]?.text)
    let relyingParty = Crypto.sha256(Bytes(name.utf8))
    let options = request[7]
    let algorithm = try required(request[4]?.array)
      .compactMap { $0["alg"]?.int.flatMap(VirtualKey.Algorithm.init) }
      .first(where: configuration.algorithms.contains)
    // Selection by touch must work whatever the key's algorithms.
    guard let algorithm = algorithm ?? (request[8] == .bytes([]) ? .es256 : nil) else {
      throw .unsupportedAlgorithm
    }
    let isResident = options?["rk"]?.bool == true
    if isResident, !configuration.listsResidentCredentials { throw .unsupportedOption }
    if options?["up"]?.bool == false { throw .invalidOption }

    let isWaived =
      (configuration.kind == .ctap21 || configuration.declaration != nil)
      && configuration.makeCredUvNotRqd && !configuration.reportsAlwaysUv
    let hasSensor = configuration.hasFingerprint && !configuration.habits.verifiesOnScreen
    let isProtected = configuration.hasPIN || hasSensor
    let proven = try verifyUser(
      proof: request[8], version: request[9], options: options, challenge: challenge,
      relyingParty: name, permission: .makeCredential,
      isDemanded: configuration.alwaysUv || (isProtected && !isWaived))
    let excluded = try find(
      in: request[5]?.array ?? [], relyingParty: relyingParty, verified: proven.contains(.verified))
    if !proven.contains(.present) { try awaitTouch() }
    guard excluded == nil else { throw .credentialExcluded }

    let protection: Int? =
      switch configuration.credProtect {
      case .unsupported: nil
      case .supported: request[6]?["credProtect"]?.int.flatMap { (1...3).contains($0) ? $0 : nil }
      case .forcesLevel3: 3
      }
    let hasHMACSecret = configuration.hmacSecret && request[6]?["hmac-secret"]?.bool == true
    let credential = Credential(
      algorithm, protection: protection ?? 1, hasHMACSecret: hasHMACSecret,
      relyingParty: relyingParty, memory: memory)
    if isResident {
      let resident = ResidentCredential(credential, of: try required(request[3]), at: name)
      memory.update { $0.residentCredentials.append(resident) }
    }
    let extensions: CBOR = [
      "credProtect": protection.map(CBOR.int), "hmac-secret": hasHMACSecret ? .bool(true) : nil,
    ]
    var flags = proven.union([.present, .credentialData])
    if extensions != [:] { flags.insert(.extensions) }
    let parts: [Bytes] = [
      relyingParty, [flags.rawValue], Bytes(bigEndian: nextCounter()),
      configuration.aaguid, Bytes(bigEndian: UInt16(credential.id.count)), credential.id,
      credential.key.cose().encoded, flags.contains(.extensions) ? extensions.encoded : [],
    ]
    let data = Bytes(parts.joined())

    try spendSigningTime()
    guard configuration.attestation != .none else {
      return [1: "none", 2: .bytes(data), 3: .map([:])]
    }
    let isCertified = configuration.attestation == .packedCertificate
    let signer = isCertified ? KeyPair(.es256) : credential.key
    let statement: CBOR = [
      "alg": .int(signer.algorithm.rawValue), "sig": .bytes(signer.sign(data + challenge)),
      "x5c": isCertified ? .array([.bytes(signer.certificate())]) : nil,
    ]
    return [1: "packed", 2: .bytes(data), 3: statement]
  }
}
