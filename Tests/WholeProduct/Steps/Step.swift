import Glibc

/// What goes wrong while a command runs. Any of these can meet any command that asks a key.
enum Trouble {
  enum Moment { case blink, pinPrompt }

  enum Signal: String, CaseIterable {
    case interrupt = "INT"
    case terminate = "TERM"
    case hangUp = "HUP"
    case kill = "KILL"

    var number: Int32 {
      switch self {
      case .interrupt: SIGINT
      case .terminate: SIGTERM
      case .hangUp: SIGHUP
      case .kill: SIGKILL
      }
    }
  }

  case none, declined, wrongPIN, keyPulled
  /// Nobody is there to touch the key.
  case ignored
  case signalled(Signal, at: Moment)
  /// The root services' sandboxed children die while the key blinks.
  case sandboxKilled
  case fullDisk(pagesLeft: Int)
  case killedAtWrite(Int)
  case secondCaller(Call)
  case answeredInApprove(agrees: Bool)

  static let killingSandbox = "kill -KILL $(pidof keygate-sandbox)"

  /// What a blinking key meets at first.
  var touch: Ports.Touch {
    switch self {
    case .declined: .decline
    case .ignored, .signalled, .sandboxKilled, .keyPulled, .secondCaller: .manual
    case .none, .wrongPIN, .fullDisk, .killedAtWrite, .answeredInApprove: .now
    }
  }

  /// Whether a command that fails may have done its work all the same.
  var canCutShort: Bool {
    switch self {
    case .fullDisk, .killedAtWrite: true
    default: false
    }
  }

  var isNone: Bool { if case .none = self { true } else { false } }
}

/// One thing that happens on the machine.
struct Step {
  /// The keys that are plugged in.
  var keys: Set<Key>
  var call: Call
  var trouble = Trouble.none

  var calls: [Call] {
    if case .secondCaller(let second) = trouble { [call, second] } else { [call] }
  }

  /// The lines that `sh` is given: the call's, then that of whatever runs beside it.
  var lines: [String] {
    switch trouble {
    case .wrongPIN: [call.line(inner: "env PIN=0000 ")]
    case .fullDisk(let pages): [call.line(outer: "with-full-disk \(pages) ")]
    case .killedAtWrite(let count): [call.line(inner: "killed-at-write \(count) ")]
    case .secondCaller(let second): [call.line(), second.line()]
    case .answeredInApprove: [call.line(), "as \(call.home?.rawValue ?? "") keygate approve"]
    case .none, .declined, .keyPulled, .ignored, .signalled, .sandboxKilled: [call.line()]
    }
  }

  /// The whole step for a person to run, once the keys are plugged in.
  var script: [String] {
    let line = lines[0]
    let place = call.isOnTerminal ? "  # on a terminal" : ""
    let body: [String] =
      switch trouble {
      case .signalled(let signal, .blink):
        ["\(line) &\(place)", "keygate-sim wait; kill -\(signal.rawValue) $!; wait"]
      case .signalled(let signal, .pinPrompt):
        ["\(line)  # on a terminal; send SIG\(signal.rawValue) at the PIN prompt or the blink"]
      case .keyPulled: ["\(line) &\(place)", "keygate-sim wait; keygate-sim unplug; wait"]
      case .sandboxKilled:
        ["\(line) &\(place)", "keygate-sim wait; \(Trouble.killingSandbox); wait"]
      case .secondCaller:
        [
          "\(line) &", "keygate-sim wait; \(lines[1]) &",
          "sleep 1; keygate-sim set touch now; wait",
        ]
      case .answeredInApprove(let agrees):
        ["\(line)  # answer \(agrees ? "y" : "n") on another terminal, in: \(lines[1])"]
      default: [line + place]
      }
    guard trouble.touch != .now else { return (call.preparation.map { [$0] } ?? []) + body }
    return ["keygate-sim set touch \(trouble.touch.rawValue)"] + body + [
      "keygate-sim set touch now"
    ]
  }
}
