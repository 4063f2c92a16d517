import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateSimulator

extension Home {
  /// The services behind this home's files, with the default settings.
  package func engine(keys: [VirtualKey] = [], now: @escaping Store.Clock = Moment.now) throws
    -> Engine
  {
    Engine(
      try Locations(home: path), settings: Settings(),
      source: LocalAuthenticators(virtualKeys: keys),
      now: now)
  }
}
