import KeyGateProof

extension Race {
  /// What the race knows of the card readers. They are left alone while a USB key may serve.
  struct Cards {
    /// How far the search for cards has got.
    enum Stage { case notWanted, notBegun, awaited, running }

    var stage: Stage
    var nodes: [KeyNode] = []
    var absence: KeyGateError?
    /// A card that the request is meant for has been seen, and must be tapped once more.
    var hasAskedForTap = false

    /// A tap is waited for as a touch is, whatever the request's patience.
    var isTapAwaited: Bool { absence == .noCard || hasAskedForTap }
  }
}
