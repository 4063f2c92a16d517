/// The user's arguments for ssh, read just far enough to find the host and the end of the options.
struct SSHArguments {
  /// ssh's options that take a value in every version.
  private static let withValue = "BDEFIJLOQRSWbceilmopw".utf8

  let all: [[UInt8]]
  /// As the user named it, without the user. Nil if there is none.
  private(set) var host: String?
  /// What `-A`, `-a` or `-o ForwardAgent` say. Nil if none is given.
  var forwardsAgent: Bool? { forwardingFlag ?? forwardingOption }

  /// `-v`.
  private(set) var isVerbose = false
  /// `-y`.
  private(set) var logsToSyslog = false

  private var forwardingFlag: Bool?
  private var forwardingOption: Bool?
  /// ssh reads options after the host too, up to the command or `--`.
  private var endOfOptions = 0

  /// `hasTags` says whether this ssh's `-P` takes a value.
  init(_ arguments: [[UInt8]], hasTags: () -> Bool) {
    all = arguments
    var destination: [UInt8]?
    while endOfOptions < all.count {
      let word = all[endOfOptions]
      if word == Array("--".utf8) {
        destination = destination ?? all.dropFirst(endOfOptions + 1).first
        break
      }
      let isOption = word.count > 1 && word[0] == UInt8(ascii: "-")
      guard isOption || destination == nil else { break }
      endOfOptions += 1
      if isOption { read(letters: word.dropFirst(), hasTags) } else { destination = word }
    }
    let name = destination?.split(separator: UInt8(ascii: "@")).last
    host = name.map { String(decoding: $0, as: UTF8.self) }
  }

  /// ssh keeps the first value of an `-o` option, and the last of a flag.
  func adding(options: [String], flags: [String]) -> [[UInt8]] {
    options.flatMap { [Array("-o".utf8), Array($0.utf8)] } + all[..<endOfOptions]
      + flags.map { Array($0.utf8) } + all[endOfOptions...]
  }

  private mutating func read(letters: ArraySlice<UInt8>, _ hasTags: () -> Bool) {
    var rest = letters
    while let letter = rest.popFirst() {
      if "Aa".utf8.contains(letter) { forwardingFlag = letter == UInt8(ascii: "A") }
      if letter == UInt8(ascii: "v") { isVerbose = true }
      if letter == UInt8(ascii: "y") { logsToSyslog = true }
      guard Self.withValue.contains(letter) || letter == UInt8(ascii: "P") && hasTags() else {
        continue
      }
      if rest.isEmpty, endOfOptions < all.count {
        rest = all[endOfOptions][...]
        endOfOptions += 1
      }
      let words = String(decoding: rest, as: UTF8.self).lowercased().split {
        " \t=\"'".contains($0)
      }
      if letter == UInt8(ascii: "o"), words.count > 1, words[0] == "forwardagent" {
        forwardingOption = forwardingOption ?? !["no", "false"].contains(words[1])
      }
      return
    }
  }
}
