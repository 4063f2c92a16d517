import KeyGateProof

// Which credentials a key may be offered, and in what lists.
extension KeyInfo {
  /// An imported credential's model is not known.
  package func mayBeModel(of key: KeyRecord) -> Bool { key.aaguid.isEmpty || key.aaguid == aaguid }

  package func isSameModel(as key: KeyRecord) -> Bool { isFido2 && key.aaguid == aaguid }

  /// Splits `keys`, in order, into lists of one relying party within the key's limits.
  package func batches(of keys: [KeyRecord]) -> [[KeyRecord]] {
    // Some models state a limit that their own ids exceed.
    let keys = keys.filter { $0.credential.id.count <= idLimit || isSameModel(as: $0) }
    // Every entry takes time to send, so the likeliest key does not wait behind a full list.
    let alone = keys.count > listLimit ? 1 : 0
    var batches: [[KeyRecord]] = []
    for key in keys.dropFirst(alone) {
      let open = batches.lastIndex { $0[0].credential.relyingParty == key.credential.relyingParty }
      if let open, fits(batches[open] + [key]) {
        batches[open].append(key)
      } else {
        batches.append([key])
      }
    }
    return keys.prefix(alone).map { [$0] } + batches
  }

  private func fits(_ batch: [KeyRecord]) -> Bool {
    // CBOR adds 24 bytes to an entry; the challenge, a PIN proof and a salt take under 288.
    let size = batch.reduce(288 + batch[0].credential.relyingParty.utf8.count) {
      $0 + $1.credential.id.count + 24
    }
    return batch.count <= listLimit && size <= messageLimit
  }
}
