import FoundationEssentials
import Glibc
import KeyGateSimulator
import KeyGateTestSupport

/// Counts the PINs and touches of a week with the real git, aws and PAM.
func measureWorkingWeek() throws {
  header("A working week", "PINs", "Touches", "At most", "Target")
  let week = try WorkingWeek()
  let usual = try week.live()
  row(
    "Enter at each choice of `setup`", "\(usual.pins)", "\(usual.touches)", "20 and 20",
    usual.pins <= 20 && usual.touches <= 20 ? "met" : "MISSED")
  try week.desk.home.settings("")
  let bare = try week.live()
  row("No settings", "\(bare.pins)", "\(bare.touches)", "", "")
}

private struct WorkingWeek {
  private static let pin = "1234"

  let desk: Desk
  private let key: VirtualKey
  private let service: Child
  private let server: LoginServer

  init() throws {
    desk = try Desk()
    key = try desk.plug { $0.pin = Self.pin }
    try desk.shell(
      """
      set -e
      modules=$(dirname "$(find /usr/lib /lib -name pam_permit.so | head -n 1)")
      cp -r "$modules" /run/modules && cp \(Desk.programs)/pam_keygate.so /run/modules/
      mount --bind /run/modules "$modules"
      rm -rf /etc/pam.d/* /etc/keygate/* /var/lib/keygate/* /run/keygate/socket
      echo 'auth required pam_unix.so nodelay' >/etc/pam.d/sudo
      """
    ).require()
    service = try desk.launch(["\(Desk.programs)/keygated"])
    try eventually("the PAM service") { access("/run/keygate/socket", F_OK) == 0 }
    let setup = try desk.launch(["sh", "-c", "exec keygate setup >/dev/tty 2>&1"], columns: 200)
    try setup.takeUsualAnswers(pin: Self.pin, until: "A last check")
    try setup.wait().require()
    // A program with no terminal gets its PIN from here.
    try desk.answerPIN(Self.pin)
    server = try LoginServer(at: desk)
    try prepareProjects()
  }

  /// Ten half-days, each of which begins locked.
  func live() throws -> (pins: Int, touches: Int) {
    let terminals = try (1...3).map { _ in try Terminal(at: desk) }
    let project = { (name: String) in
      "cd \(name) && keygate exec --env-file .env -- printenv TOKEN | grep -x \(name)"
    }
    try desk.home.write("asked", "")
    key.clearRecord()
    var pins = 0
    for _ in 1...10 {
      try desk.succeed(["lock"])
      var actions = (0..<7).map { (terminal: $0 % 2, line: project($0 % 2 == 0 ? "api" : "site")) }
      actions.append((2, Desk.gitPush))
      actions += Array(repeating: (2, "aws configure export-credentials | grep AKIAWEEK"), count: 2)
      actions += (0..<3).map { ($0, "keygate secret get tokens/github | grep -x ghp") }
      actions.append((2, "keygate secret get web/mail | grep -x hunter"))
      actions.append((2, "pamtester sudo root authenticate"))
      for (terminal, line) in actions { pins += try terminals[terminal].run(line, pin: Self.pin) }
      try desk.shell("git -C work fetch").require()
    }
    withExtendedLifetime((service, server)) {}
    return (pins + (try desk.home.read("asked").split(separator: "\n").count), key.touchCount)
  }

  private func prepareProjects() throws {
    desk.environment["AWS_EC2_METADATA_DISABLED"] = "true"
    try desk.makeRepository(on: server)
    try desk.home.write("login", "me:t0ken")
    try desk.succeed(
      ["credential", "git", "store"],
      input: "protocol=http\nhost=\(server.host)\nusername=me\npassword=t0ken\n")
    let secrets = [
      "api/TOKEN=api", "site/TOKEN=site", "tokens/github=ghp", "web/mail=hunter", "prod/DB=never",
      "aws/work/AWS_ACCESS_KEY_ID=AKIAWEEK", "aws/work/AWS_SECRET_ACCESS_KEY=x",
    ]
    try desk.succeed(["secret", "import", "-"], input: secrets.joined(separator: "\n"))
    try desk.home.write(
      ".aws/config", "[default]\ncredential_process = keygate credential aws aws/work\n")
    try desk.home.write("api/.env", "TOKEN=keygate://api/TOKEN\nPYTHONPATH=src\n")
    try desk.home.write("site/.env", "TOKEN=keygate://site/TOKEN\nPORT=3000\n")
  }
}

/// A shell on a terminal of its own.
private struct Terminal {
  private let shell: Child

  init(at desk: Desk) throws { shell = try desk.launch(["sh"], columns: 200) }

  /// Runs a line, which must succeed. Returns how often the PIN was typed.
  func run(_ line: String, pin: String) throws -> Int {
    try shell.type("(\(line)) >/dev/tty 2>&1; echo \"status\" $? is in >/dev/tty\n")
    let prompts = try shell.takeUsualAnswers(pin: pin, until: "status 0 is in")
    return prompts.count
  }
}
