import KeyGateOS

/// What the module adds to a request when its line has the option `remote`.
package struct PamForwarding {
  /// The module sends no more.
  static let argumentsLimit = 4096

  /// The arguments of the program that authenticates, as a shell would spell them.
  package let command: String?
  /// Nil if the login has no forwarded agent that is alive.
  package let agent: Descriptor?

  /// `arguments` are as in /proc/PID/cmdline.
  init(arguments: [UInt8], agent: Descriptor?) {
    self.agent = agent
    let isCut = arguments.count >= Self.argumentsLimit
    // In front, since a prompt may shorten the command again.
    command =
      arguments.isEmpty
      ? nil : (isCut ? "[only its start is known] " : "") + arguments.spelledAsCommand
  }
}
