import KeyGateProof

extension KeyGateError {
  /// When keys fail in several ways, the error of the highest rank is the one worth telling.
  var rank: Int {
    let lowestFirst: [Code] = [
      .noKey, .unplugged, .keyNotEnrolled, .alreadyEnrolled, .keyUnresponsive, .keyFault,
      .permissionDenied, .keyBusy,
    ]
    return lowestFirst.firstIndex(of: code) ?? lowestFirst.count
  }
}

extension [KeyGateError] {
  /// Of the failures of several keys, the one to show.
  package var mostTelling: KeyGateError? { self.max { $0.rank < $1.rank } }
}
