/// How the keys of one model and firmware answer a request for a credential that is not theirs.
/// It only saves a round trip, and grants nothing.
package struct ModelHabit: Codable, Equatable, Sendable {
  package let model: String
  /// They take a touch before they say so.
  package let blinksForStrangers: Bool

  package init(model: String, blinksForStrangers: Bool) {
    self.model = model
    self.blinksForStrangers = blinksForStrangers
  }
}
