/// The user's arguments for ssh, read just far enough to find the host and the end of the options.
struct SSHArguments {
  /// ssh's options that take a value.
  private static let withValue = "BDEFIJLOPQRSWbceilmopw".utf8

  let all: [[UInt8]]
  /// As the user named it, without the user. Nil if there is none.
  private(set) var host: String?
  /// ssh reads options after the host too, up to the command or `--`.
  private var endOfOptions = 0

  init(_ arguments: [[UInt8]]) {
    all = arguments
    var destination: [UInt8]?
    while endOfOptions < all.count {
      let word = all[endOfOptions]
      if word == Array("--".utf8) {
        destination = destination ?? all.dropFirst(endOfOptions + 1).first
        break
      } else if word.count > 1, word[0] == UInt8(ascii: "-") {
        let takesNextWord =
          word.dropFirst().firstIndex(where: Self.withValue.contains) == word.count - 1
        endOfOptions += takesNextWord ? 2 : 1
      } else if destination == nil {
        destination = word
        endOfOptions += 1
      } else {
        break
      }
    }
    endOfOptions = min(endOfOptions, all.count)
    let name = destination?.split(separator: UInt8(ascii: "@")).last
    host = name.map { String(decoding: $0, as: UTF8.self) }
  }

  /// ssh keeps the first value of an `-o` option, and the last of a flag.
  func adding(options: [String], flags: [String]) -> [[UInt8]] {
    options.flatMap { [Array("-o".utf8), Array($0.utf8)] } + all[..<endOfOptions]
      + flags.map { Array($0.utf8) } + all[endOfOptions...]
  }
}
