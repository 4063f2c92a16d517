extension Draw {
  /// Now and then moves a step to a terminal, or has something go wrong during it.
  mutating func addTrouble(to step: inout Step) {
    // A terminal makes KeyGate wait for a missing key, so it is used only with one that fits.
    let hasKey = step.keys.contains { model.isEnrolled($0, in: step.call.store) }
    if dice.chance(percent: 15), hasKey, step.call.input == nil { step.call.isOnTerminal = true }
    guard dice.chance(percent: 20), step.trouble.isNone else { return }
    let call = step.call
    let signal = dice.pick(Trouble.Signal.allCases)
    let isPlain = !call.isOnTerminal
    let isDirect = call.command.hasPrefix("keygate ") && !call.isServedByRoot
    var second = call
    if call.isHelper || dice.chance(percent: 50), call.isRepeatable {
      second.isOnTerminal = false
    } else {
      second = secondCaller(beside: call)
    }
    step.trouble = dice.pick(weighted: [
      (.declined, 2),
      (.wrongPIN, isPlain && !model.keysWithPIN.isDisjoint(with: step.keys) ? 1 : 0),
      (.keyPulled, isPlain ? 1 : 0),
      (.signalled(signal, at: .blink), 3),
      (.signalled(signal, at: .pinPrompt), isPlain ? 0 : 6),
      (.sandboxKilled, call.isServedByRoot ? 4 : 0),
      (.fullDisk(pagesLeft: dice.number(in: 0...4)), 3),
      (.killedAtWrite(dice.number(in: 1...8)), isDirect && isPlain ? 4 : 0),
      (.secondCaller(second), isPlain ? (call.isHelper ? 12 : 3) : 0),
    ])
  }

  /// A command of the same person, or of the other, that changes nothing that the first may.
  private mutating func secondCaller(beside call: Call) -> Call {
    let store = dice.chance(percent: 70) ? call.store : dice.pick(Store.homes)
    let value = "second-\(tag)"
    var second = Call(store, keygate: "secret set second")
    second.input = value
    second.intent = .change("second", tokens: [value])
    second.prize = .vaultChange
    return second
  }
}

extension Call {
  /// Whether two of it at once should both do just what one would.
  fileprivate var isRepeatable: Bool {
    switch intent {
    case .none, .read, .readLogin, .sync, .authenticate: !command.hasPrefix("mcp-call")
    default: false
    }
  }
}
