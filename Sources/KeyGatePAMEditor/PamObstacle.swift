/// Why a stack is left alone.
package enum PamObstacle: Error, Equatable, Sendable {
  case unreadableLine(Int)
  case unreadableInclude(String)
  case foreignLine(Int)
  case alreadyIncluded
  case noPasswordRule
  case nothingRefuses
  case jumpOrReset
  case link

  var cause: String {
    switch self {
    case .unreadableLine(let number):
      "line \(number) is not PAM syntax (look for a typo, a CRLF ending or a byte-order mark)"
    case .unreadableInclude(let name):
      "it includes \(name.quoted), which is missing, not PAM syntax or part of a loop"
    case .foreignLine(let number): "line \(number) already calls \(PamMode.module)"
    case .alreadyIncluded: "a file that it includes already calls \(PamMode.module)"
    case .noPasswordRule: "it has no password rule that KeyGate knows"
    case .nothingRefuses: "it does not end in a rule that refuses a wrong password"
    case .jumpOrReset: "a jump or a reset in it could bypass a new line"
    case .link: "it is a symbolic link"
    }
  }
}
