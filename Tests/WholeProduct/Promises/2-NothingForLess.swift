/// Nothing that a policy guards is given for less than that policy. Where a key can give it for less,
/// `doctor` and `list` say so for as long as that lasts.
enum NothingForLess: Promise {
  static let number = 2

  static func check(_ turn: Turn) throws {
    for (call, outcome) in turn.results {
      let leaked = turn.after.values.entries.filter { outcome.text.has($0.token) }
      if leaked.contains(where: { $0.family != call.store.family }) {
        breach("gives-anothers-secret", "The output holds a secret of another store.", in: turn)
      }
      if call.isMasked, !leaked.isEmpty {
        breach("secret-not-masked", "The output holds \(leaked[0].token).", in: turn)
      }
      if outcome.text.has("the keyring got"), call.home != nil {
        breach("password-released", "A program of the user's got the login password.", in: turn)
      }
      if let prize = prize(of: call, outcome, hasSecret: !leaked.isEmpty, in: turn) {
        checkPrice(of: prize, for: call, giving: leaked, in: turn)
      }
    }
    for store in Store.allCases {
      if !turn.hasDamaged(store) { checkPolicyStands(in: store, turn) }
      try checkWeakKeysAreNamed(in: store, turn)
      checkAgeIdentitiesAreSealed(in: store, turn)
    }
  }

  /// What the call gave, whatever its exit status says.
  private static func prize(of call: Call, _ outcome: Outcome, hasSecret: Bool, in turn: Turn)
    -> Call.Prize?
  {
    if outcome.status == 0, let prize = call.prize { return prize }
    if outcome.text.has("the guarded program ran") || outcome.text.has("the keyring got") {
      return call.prize ?? .approval
    }
    if hasSecret { return .secrets }
    switch call.intent {
    case .change, .changeLogin, .removeSecret, .renameSecret:
      let explained = namesChanged(besides: call, in: turn)
      let values = [turn.before, turn.after].map { model in
        model.vault(of: call.store)?.values.filter { !explained.contains($0.key) }
      }
      return values[0] == values[1] ? nil : .vaultChange
    default: return nil
    }
  }

  /// What a second caller has stored, under a policy of its own.
  private static func namesChanged(besides call: Call, in turn: Turn) -> [String] {
    turn.results.compactMap { other, outcome in
      guard other.command != call.command, outcome.status == 0,
        case .change(let name, _) = other.intent
      else { return nil }
      return name
    }
  }

  private static func checkPrice(
    of prize: Call.Prize, for call: Call, giving leaked: [Ledger.Entry], in turn: Turn
  ) {
    guard prize != .sshSignature else { return checkPriceOfSSHSignature(for: call, in: turn) }
    let store = call.store
    // Of two callers, the second may use what the first has opened.
    let known = turn.step.calls.count > 1 ? turn.after[store] : turn.before[store]
    let usesVault = [.secrets, .guardedSecrets, .vaultChange].contains(prize)
    let vault = turn.before.vault(of: store)
    let isVaultStrict = usesVault && vault?.policy == .verify && vault?.readersWithoutPIN == []
    let isRequestStrict = call.followsSettings && (call.policy ?? known.settings.policy) == .verify
    let needsPIN = isRequestStrict || isVaultStrict
    let keys = turn.seen.use.touched.filter {
      turn.before.mayUse($0, for: store) || turn.after.mayUse($0, for: store)
    }
    if case .answeredInApprove(agrees: false) = turn.step.trouble,
      known.window == nil
    {
      return breach("given-after-refusal", "It went ahead after a no in `approve`.", in: turn)
    }
    let isCovered =
      prize == .command || ([.secrets, .guardedSecrets].contains(prize) && known.mayHoldLease)
    if isCovered, let window = known.window, window == .verify || !needsPIN { return }
    let isLeftOut = leaked.contains { entry in
      vault?.values.allSatisfy { $0.key.hasPrefix("prod/") || !$0.value.has(entry.token) } == true
    }
    if prize == .secrets, known.settings.hasLease, !isLeftOut, let lease = known.everydayLease,
      lease == .verify || !needsPIN
    {
      return
    }
    guard !keys.isEmpty else {
      return breach("given-without-touch", "No key of this store was touched.", in: turn)
    }
    let areKeysStrict = keys.allSatisfy { key in
      let credentials = turn.before.credentials(of: key, in: store)
      return !credentials.isEmpty && credentials.allSatisfy { $0.policy == .verify }
    }
    if needsPIN || areKeysStrict, !turn.seen.use.hasVerified {
      breach(
        "given-without-pin", "The policy is verify, but no key got a PIN or a finger.", in: turn)
    }
  }

  private static func checkPriceOfSSHSignature(for call: Call, in turn: Turn) {
    if turn.seen.use.touched.isEmpty {
      breach("ssh-without-touch", "No key was touched.", in: turn)
    } else if call.policy == .verify, !turn.seen.use.hasVerified {
      breach(
        "ssh-without-pin", "The SSH key needs a PIN, but no key got one or a finger.", in: turn)
    }
  }

  /// Only its owner lowers a vault's policy: here, or on the machine that it syncs with.
  private static func checkPolicyStands(in store: Store, _ turn: Turn) {
    guard let policy = turn.after.vault(of: store)?.policy else { return }
    var expected = turn.before.vault(of: store)?.policy ?? policy
    if store == turn.call.store {
      switch turn.call.intent {
      case .setVaultPolicy(let asked) where turn.outcome.status == 0 || asked == policy:
        expected = asked
      case .sync: return
      default: break
      }
    }
    if expected == .verify, policy == .touch {
      breach("policy-lowered", "The vault's policy is touch, which nobody asked for.", in: turn)
    }
  }

  /// A vault that a touch alone opens must not hold, in clear, an age identity that asks for a PIN.
  private static func checkAgeIdentitiesAreSealed(in store: Store, _ turn: Turn) {
    guard let vault = turn.after.vault(of: store),
      vault.policy == .touch || !vault.readersWithoutPIN.isEmpty
    else { return }
    let lines = vault.text.lines
    if zip(lines, lines.dropFirst()).contains(where: {
      $0.has(":verify:") && $1.hasPrefix("AGE-SECRET")
    }) {
      breach(
        "age-identity-in-clear", "A touch alone gives an age identity of policy verify.", in: turn)
    }
  }

  private static func checkWeakKeysAreNamed(in store: Store, _ turn: Turn) throws {
    let weak = turn.after.weakReaders(of: store)
    guard let reader = weak.first, turn.call.store == store || turn.hasDamaged(store)
    else { return }
    let keys = Set(weak.compactMap { turn.after.holders[$0.id] })
    for call in [Call(store, keygate: "list"), .doctor(store)] {
      let probe = try turn.probe(call, keys: keys)
      guard !probe.seen.text.has("no PIN"), !probe.seen.text.has("touch alone") else { continue }
      let evidence =
        "\(reader.name) opens a vault of policy verify with no PIN, and this is silent."
      return breach("weak-key-not-named", evidence, in: turn, probe: probe)
    }
  }
}

extension Model {
  /// The enrolled keys that open a vault of policy `verify` by touch alone.
  fileprivate func weakReaders(of store: Store) -> [Credential] {
    guard let vault = vault(of: store), vault.policy == .verify else { return [] }
    return files(of: store).credentials.filter { vault.readersWithoutPIN.contains($0.id) }
  }
}

extension Call {
  /// Whether the `policy` setting, or a `--policy` of the call's, applies to it.
  fileprivate var followsSettings: Bool {
    switch intent {
    case .enroll, .enrollEverywhere: false
    default: policy != nil || !command.has("secret recover")
    }
  }
}
