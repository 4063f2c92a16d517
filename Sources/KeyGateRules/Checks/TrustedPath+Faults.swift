import Glibc
import KeyGateMonitor
import KeyGateOS

extension TrustedPath.Flaw {
  package var fault: RuleFault {
    switch self {
    case .unreachable(let path, let error):
      RuleFault(
        "\(path) cannot be reached: \(error.text).",
        hint: error.code == EACCES
          ? "Check that it is executable, and run this with sudo." : "Check the path.")
    case .unclearInterpreter:
      RuleFault(
        "The script's `#!` line gives env options or variables, so what it runs cannot be checked.",
        hint: "Name the interpreter by its path, as in #!/usr/bin/python3.")
    case .notRoots(let path):
      RuleFault(
        "\(path) does not belong to root, so another user can change what runs.",
        hint: "Use a place that only root can change, such as /usr/local. Or check what it "
          + "holds, and run `sudo chown root \(path.shellQuoted)`.")
    case .writableByOthers(let path):
      RuleFault(
        "Users other than root can write to \(path), and so change what runs.",
        hint: "Use a place that only root can change, such as /usr/local. Or check what it "
          + "holds, and run `sudo chmod go-w \(path.shellQuoted)`.")
    }
  }
}
