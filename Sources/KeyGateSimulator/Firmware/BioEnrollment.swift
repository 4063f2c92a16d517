/// A finger that the sensor knows.
struct Finger {
  let id: Bytes
  var name: String?
}

/// A finger of which the sensor needs more samples.
struct UnfinishedFinger {
  let id: Bytes
  var samplesLeft: Int
}

/// authenticatorBioEnrollment. The preview differs from CTAP 2.1 only in the command's number.
extension Authenticator {
  private static let fingerprintModality: UInt8 = 1
  private static let goodSample = 0

  private var fingers: [Finger] {
    get { memory.update { $0.fingers } }
    set { memory.update { $0.fingers = newValue } }
  }

  func bioEnrollment(_ request: CBOR) throws(Status) -> CBOR? {
    let modality = CBOR.int(Int(Self.fingerprintModality))
    if request[6]?.bool == true { return [1: modality] }
    guard request[1] == modality else { throw .invalidParameter }
    guard let subcommand = VirtualKey.BioSubcommand(rawValue: try required(request[2]?.int)) else {
      throw .invalidSubcommand
    }
    let parameters = request[3]
    if ![.cancel, .describeSensor].contains(subcommand) {
      let signed =
        [Self.fingerprintModality, UInt8(subcommand.rawValue)] + (parameters?.encoded ?? [])
      try checkProof(request[5], version: request[4], over: signed, for: .bioEnrollment)
    }
    let sensor = configuration.sensor
    switch subcommand {
    case .describeSensor:
      return [2: 1, 3: .int(sensor.samplesPerFinger), 8: .int(sensor.longestName)]
    case .begin:
      guard fingers.count < sensor.capacity else { throw .fingerprintDatabaseFull }
      unfinishedFinger = UnfinishedFinger(
        id: Crypto.random(4), samplesLeft: sensor.samplesPerFinger)
      return try takeSample()
    case .nextSample:
      guard try required(parameters?[1]?.bytes) == unfinishedFinger?.id else {
        throw .invalidOption
      }
      return try takeSample()
    case .cancel: unfinishedFinger = nil
    case .list:
      guard !fingers.isEmpty else { throw .invalidOption }
      return [7: .array(fingers.map { [1: .bytes($0.id), 2: $0.name.map(CBOR.text)] })]
    case .rename:
      let name = try required(parameters?[2]?.text)
      guard name.utf8.count <= sensor.longestName else { throw .invalidLength }
      fingers[try position(of: parameters?[1])].name = name
    case .remove: fingers.remove(at: try position(of: parameters?[1]))
    }
    return nil
  }

  private func takeSample() throws(Status) -> CBOR {
    try awaitTouch(onSensor: true)
    guard var finger = unfinishedFinger else { throw .invalidOption }
    let status = memory.update { contents in
      guard !contents.configuration.sensor.nextSamples.isEmpty else { return Self.goodSample }
      return contents.configuration.sensor.nextSamples.removeFirst()
    }
    if status == Self.goodSample { finger.samplesLeft -= 1 }
    unfinishedFinger = finger.samplesLeft > 0 ? finger : nil
    if finger.samplesLeft == 0 { fingers.append(Finger(id: finger.id)) }
    return [4: .bytes(finger.id), 5: .int(status), 6: .int(finger.samplesLeft)]
  }

  private func position(of id: CBOR?) throws(Status) -> Int {
    let id = try required(id?.bytes)
    guard let position = fingers.firstIndex(where: { $0.id == id }) else { throw .invalidOption }
    return position
  }
}
