import Glibc
import KeyGateProcess

/// Colour only ever repeats what the words say.
package enum Tone: Int {
  case strong = 1
  case bad = 31
  case good = 32
  case waiting = 33

  package func paint(_ text: String, for descriptor: Int32) -> String {
    let isWanted = isatty(descriptor) == 1 && variable("NO_COLOR") == nil && !Terminal.isDumb
    return isWanted ? "\u{1b}[\(rawValue)m\(text)\u{1b}[0m" : text
  }
}
