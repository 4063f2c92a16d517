import CLinux
import Glibc
import KeyGate
import KeyGateAgent
import KeyGateOS
import KeyGateRuleClient
import Synchronization

/// How a command ended. This type has the program's only ways to status 0.
enum Ending {
  /// A command that guards something was approved.
  case permitted(Permit)
  /// A command that guards nothing did its work.
  case done
  case failed(status: Int32)

  private static let isDeliberate = Atomic(false)

  /// Turns any other call of `exit`, such as one by a loaded library, into a failure.
  static func refuseOtherExits() {
    atexit {
      if !Ending.isDeliberate.load(ordering: .sequentiallyConsistent) { _exit(125) }
    }
  }

  /// `command` is nil when the arguments named none.
  func exit(as command: Command?) -> Never {
    Self.isDeliberate.store(true, ordering: .sequentiallyConsistent)
    Glibc.exit(status(of: command))
  }

  /// Ends as a command did that this process ran as its child: with its status, or by its signal.
  static func exit(asCommandThatHad _: Permit, waitStatus: Int32) -> Never { exit(waitStatus) }

  /// The same for a rule's command. The service had the permit, and says how the command ended.
  static func exit(asRuleThatRanOver service: RuleChannel, signals: HeldSignals) throws -> Never {
    exit(try RuleStreams.relay(over: service, signals: signals))
  }

  /// The same for ssh, which guards nothing.
  static func exit(asSSHThatEndedWith waitStatus: Int32) -> Never { exit(waitStatus) }

  private static func exit(_ waitStatus: Int32) -> Never {
    let number = waitStatus & 0x7f
    guard number != 0 else { _exit(waitStatus >> 8 & 0xff) }
    keygate_set_dumpable(0)
    signal(number, SIG_DFL)
    var nothing = sigset_t()
    pthread_sigmask(SIG_SETMASK, &nothing, nil)
    raise(number)
    _exit(128 + number)
  }

  private func status(of command: Command?) -> Int32 {
    switch self {
    case .permitted: 0
    case .done: command?.isGuard == false ? 0 : 1
    case .failed(let status): max(status, 1)
    }
  }
}
