/// The choices of one step.
///
/// They come from the step's own seed, as an order of preference, and a replay keeps to the same store.
/// So a step makes much the same choices after the shrinker has taken earlier steps away.
struct Draw {
  static let secretNames = ["dev/A", "dev/A", "dev/A", "dev/B", "prod/C"]

  let model: Model
  /// A word that no other step of the life has.
  let tag: String
  var dice: Dice
  /// The store that the step acts on, once it has chosen one.
  private(set) var chosenStore: Store?
  /// Whether the person ignores what they know, and so tries what ought to be refused.
  private let isCareless: Bool
  /// Whether they even try what cannot work anywhere on the machine.
  private let isReckless: Bool
  /// Whether this repeats the last step on alice's other machine.
  private let changesMachine: Bool

  init(_ move: Move, model: Model) {
    self.model = model
    chosenStore = move.store
    tag = String(move.seed, radix: 16) + "r\(move.round)x"
    dice = Dice(seed: UInt64(move.seed))
    let care = dice.number(in: 1...200)
    isCareless = care <= 12
    isReckless = care == 1
    changesMachine = move.changesMachine
  }

  var token: Token { "value-\(tag)" }

  /// One of the items that suit, or nil if none does. A careless person takes any in its place.
  mutating func choose<Item>(_ items: [Item], where suits: (Item) -> Bool) -> Item? {
    let order = dice.shuffled(items)
    guard let suitable = order.first(where: suits) else { return isReckless ? order.first : nil }
    return isCareless ? order.first : suitable
  }

  /// alice's homes come up most, since that is where features meet.
  mutating func store(among stores: [Store] = Store.allCases, where suits: (Model, Store) -> Bool)
    -> Store?
  {
    let model = model
    let favourites = stores.filter { Store.synced.contains($0) }
    let store = choose(stores + favourites + favourites) { suits(model, $0) }
    guard changesMachine, let store, Store.synced.contains(store) else {
      return settle(on: store, suits)
    }
    return settle(on: favourites.first { $0 != store && suits(model, $0) }, suits)
  }

  mutating func storeWithKey(among stores: [Store] = Store.allCases) -> Store? {
    store(among: stores) { $0.hasKey($1) }
  }

  mutating func storeWithVault(among stores: [Store] = Store.allCases) -> Store? {
    store(among: stores) { $0.canOpenVault($1) }
  }

  /// The first store that needs something done, in an order of the step's own. Care plays no part.
  mutating func storeInNeed(among stores: [Store] = Store.allCases, _ needs: (Model, Store) -> Bool)
    -> Store?
  {
    settle(on: dice.shuffled(stores).first { needs(model, $0) }, needs)
  }

  private mutating func settle(on store: Store?, _ suits: (Model, Store) -> Bool) -> Store? {
    guard let chosenStore else {
      chosenStore = store
      return store
    }
    return chosenStore == store || suits(model, chosenStore) ? chosenStore : nil
  }

  /// A key that is not lost.
  mutating func key(where suits: (Model, Key) -> Bool) -> Key? {
    let model = model
    return choose(Key.allCases) { !model.lost.contains($0) && suits(model, $0) }
  }

  /// The one key that the owner would plug in. They leave it in if it is there already.
  mutating func usualKey(for store: Store) -> Set<Key> {
    let model = model
    func suits(_ key: Key) -> Bool {
      guard !model.lost.contains(key) else { return false }
      if model.canOpenVault(store) { return model.opensVault(key, in: store) }
      return model.canHaveVault(store)
        ? model.canJoinVault(key, in: store) : model.isEnrolled(key, in: store)
    }
    let choice = choose(Key.allCases + [nil]) { $0.map(suits) ?? false }.flatMap { $0 }
    if !isCareless, model.plugged.count == 1, model.plugged.allSatisfy(suits) {
      return model.plugged
    }
    return choice.map { [$0] } ?? []
  }

  mutating func secretName(in store: Store) -> String? {
    let vault = model.vault(of: store)
    return choose(Self.secretNames) { vault?.values[$0] != nil }
  }

  /// A request to a key, with the owner's usual key, and now and then with a policy of its own.
  mutating func request(
    _ store: Store, _ command: String, _ arguments: String = "", for prize: Call.Prize,
    _ describe: (inout Call) -> Void = { _ in }
  ) -> Step {
    let keys = usualKey(for: store)
    let policy = dice.chance(percent: 12) ? dice.pick(Policy.allCases) : nil
    let words = [command, policy.map { "--policy \($0)" } ?? "", arguments].filter { !$0.isEmpty }
    var call = Call(store, keygate: words.joined(separator: " "))
    call.policy = policy
    call.prize = prize
    describe(&call)
    return Step(keys: keys, call: call)
  }

  /// A step with whatever keys are plugged in.
  func step(_ call: Call, _ describe: (inout Call) -> Void = { _ in }) -> Step {
    step(call, keys: model.plugged, describe)
  }

  func step(_ call: Call, keys: Set<Key>, _ describe: (inout Call) -> Void = { _ in }) -> Step {
    var call = call
    describe(&call)
    return Step(keys: keys, call: call)
  }
}
