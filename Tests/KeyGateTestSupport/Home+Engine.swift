import KeyGateEngine
import KeyGateFIDO
import KeyGateModel
import KeyGateOS
import KeyGateSimulator

extension Home {
  /// The services behind this home's files, with the default settings.
  package func engine(keys: [VirtualKey] = [], now: @escaping Engine.Clock = Moment.now) throws
    -> Engine
  {
    Engine(
      try Locations(home: path), settings: Settings(), source: HIDAuthenticators(virtualKeys: keys),
      now: now)
  }
}
