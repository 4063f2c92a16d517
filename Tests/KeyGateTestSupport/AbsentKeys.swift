import FoundationEssentials
import KeyGate
import KeyGateKeys
import KeyGateProof
import KeyGateSimulator

extension Desk {
  package func addAbsentKeys(_ count: Int, to locations: Locations? = nil) throws {
    try home.addAbsentKeys(count, to: locations)
  }
}

extension Home {
  /// Enrols credentials of keys that are somewhere else, ahead of the real ones in the file.
  package func addAbsentKeys(_ count: Int, to locations: Locations? = nil) throws {
    var random = Seeded(state: 1)
    func bytes(_ count: Int) -> Data {
      Data((0..<count).map { _ in UInt8.random(in: 0...255, using: &random) })
    }
    let engine = Engine(try locations ?? Locations(home: path), settings: Settings())
    try engine.keys.update { keyring in
      let real = keyring.keys
      keyring.keys =
        (0..<count).map {
          let credential = Credential(
            id: bytes(real[0].credential.id.count), relyingParty: real[0].credential.relyingParty,
            algorithm: .es256, publicKey: bytes(64))
          return KeyRecord(
            name: "absent \($0)", credential: credential, policy: .touch, model: "", enrolledAt: 0)
        } + real
    }
  }
}
