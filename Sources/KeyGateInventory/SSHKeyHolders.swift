import KeyGateKeys
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof

/// One of the person's SSH keys, and what is known of the security key that it is on.
package struct KnownSSHKey: Sendable {
  package let id: String
  /// Its file or comment, and its fingerprint as servers and forges list it.
  package let label: String
  /// The ids of the credentials that are on the same key.
  package let sameKey: Set<String>
}

/// Which security key each SSH key is on. Its file does not say, so that is learnt from the keys.
package struct SSHKeyHolders {
  private let engine: Engine

  package init(_ engine: Engine) { self.engine = engine }

  /// Those in `~/.ssh`, and any other that has signed through the SSH agent.
  package func all() throws -> [KnownSSHKey] {
    let files = try SSHKeyFile.all().map { try KeyRecord(sshKey: $0.credential, named: $0.name) }
    let notes = KeyNotes(of: engine)
    var seen = Set<String>()
    return try (files + engine.keys.load().sshKeys).filter { seen.insert($0.id).inserted }.map {
      key in
      KnownSSHKey(
        id: key.id,
        label: "\(key.name.escaped) (\(try sshFingerprint(ofKey: key.credential.sshKey)))",
        sameKey: notes.ids(onKeyWith: key.id))
    }
  }

  /// The person's own credentials on the key that holds `sshKey`, the enrolled ones first.
  package func known(toHold sshKey: KeyRecord) throws -> [KeyRecord] {
    let ids = KeyNotes(of: engine).ids(onKeyWith: sshKey.id)
    let keyring = try engine.keys.load()
    return (keyring.keys + keyring.retired).filter { ids.contains($0.id) }
  }

  /// Asks the key that has just signed, with no touch, which enrolled key it is. Best effort.
  package func learn(from proof: Proof, _ cancellation: Cancellation) -> KeyRecord? {
    guard let enrolled = try? engine.keys.enrolled(),
      let devices = try? AttachedDevice.survey(among: enrolled, on: engine, cancellation),
      var device = devices.first(where: { $0.node == proof.answer.node })
    else { return nil }
    device.held.insert(proof.key.id)
    KeyNotes.update(on: engine) { $0.link(device) }
    return enrolled.first { device.held.contains($0.id) }
  }

  /// Asks the attached keys, with no touch, which files' keys they hold. Returns the ids of those.
  package func survey(_ cancellation: Cancellation) throws -> Set<String> {
    let files = try SSHKeyFile.all().compactMap { file in
      try file.identity.map { try KeyRecord(sshKey: $0.credential, named: file.name) }
    }
    guard !files.isEmpty else { return [] }
    let devices = try AttachedDevice.survey(
      among: engine.keys.load().keys + files, on: engine, cancellation)
    KeyNotes.update(on: engine) { notes in
      // A key denies that it holds a `verify-required` credential, so a denial counts for nothing.
      for device in devices { notes.link(AttachedDevice(node: device.node, held: device.held)) }
    }
    return Set(devices.flatMap(\.held)).intersection(files.map(\.id))
  }
}

extension KeyNotes {
  fileprivate func ids(onKeyWith id: String) -> Set<String> {
    Set(sameKey.first { $0.contains(id) } ?? []).subtracting([id])
  }
}
