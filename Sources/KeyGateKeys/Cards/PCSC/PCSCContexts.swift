/// Two connections to pcscd, so that the readers can be watched while a card takes its time.
/// The `PCSCService` that is made from them closes them.
package struct PCSCContexts: Sendable {
  private static let systemScope: UInt = 2

  let library: PCSCLibrary
  let watching: Int
  let talking: Int

  /// It blocks while pcscd starts, and while pcscd asks polkit.
  package init() throws(ReaderTrouble) {
    let library = try PCSCLibrary()
    func establish() throws(ReaderTrouble) -> Int {
      var context = 0
      switch PCSCStatus(of: library.establishContext(Self.systemScope, nil, nil, &context)) {
      case .success: return context
      case .noService: throw .noAnswer
      default: throw .refused
      }
    }
    let first = try establish()
    do { talking = try establish() } catch {
      _ = library.releaseContext(first)
      throw error
    }
    watching = first
    self.library = library
  }
}
