import KeyGateTestSupport
import Testing

extension Desk {
  /// Compiles a C program, or with `-shared` a library, into the home. Returns its path.
  @discardableResult
  func compile(_ name: String, _ source: String, _ flags: String...) throws -> String {
    try home.write("source.c", source)
    let command = ["cc", "-Wall", "-Werror", "-fPIC", "-o", home[name], "source.c"] + flags
    try launch(command).wait().ends(0)
    return home[name]
  }

  /// Loads a library made from `source` into every program that starts from now on.
  func preload(_ source: String) throws {
    let library = try compile("preloaded.so", source, "-shared")
    environment["LD_PRELOAD"]? += ":\(library)"
  }
}
