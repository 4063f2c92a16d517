import KeyGateSimulator
import KeyGateTestSupport

/// Counts the PINs and touches of a day with the real git, aws, direnv, make and sops.
func measureWorkingDay() throws {
  header("A working day", "PINs", "Touches", "At most", "Target")
  let usual = try workingDay(settings: "", morning: nil)
  row("The defaults", "\(usual.pins)", "\(usual.touches)", "", "")
  let best = try workingDay(
    settings: "remember-pin = 8h\nqueue = yes",
    morning: "keygate unlock --for 8h --secret-prefix dev/ --secret-prefix aws/work/")
  row(
    "`remember-pin`, `queue` and one lease", "\(best.pins)", "\(best.touches)", "1 and 8",
    best.pins <= 1 && best.touches <= 8 ? "met" : "MISSED")
}

private func workingDay(settings: String, morning: String?) throws -> (pins: Int, touches: Int) {
  let desk = try Desk()
  let key = try desk.enroll { $0.pin = "1234" }
  try desk.makeVault()
  let server = try LoginServer(at: desk)
  try prepareProjects(at: desk, server: server)
  try desk.home.settings(settings)
  try desk.shell("keygate lock; : >asked").require()
  key.clearRecord()
  // Each step checks that it got its secret.
  try desk.shell(
    """
    set -e
    \(morning ?? "")
    for n in $(seq 6); do \(Desk.gitPush) || exit; done
    for n in $(seq 10); do aws configure export-credentials | grep AKIADAY; done
    for n in $(seq 5); do direnv exec project printenv TOKEN | grep -x day; done
    make -j4
    keygate exec --age sh -ec 'for n in $(seq 20); do sops decrypt $n.yaml | grep -x "a: $n"; done'
    true
    """
  ).require()
  withExtendedLifetime(server) {}
  return (try desk.home.read("asked").split(separator: "\n").count, key.touchCount)
}

private func prepareProjects(at desk: Desk, server: LoginServer) throws {
  desk.useConda("sops")
  desk.environment["AWS_EC2_METADATA_DISABLED"] = "true"
  try desk.makeRepository(on: server)
  try desk.home.write("login", "me:t0ken")
  try desk.succeed(
    ["credential", "git", "store"],
    input: "protocol=http\nhost=\(server.host)\nusername=me\npassword=t0ken\n")
  try desk.succeed(
    ["secret", "import", "-"],
    input: "dev/TOKEN=day\naws/work/AWS_ACCESS_KEY_ID=AKIADAY\naws/work/AWS_SECRET_ACCESS_KEY=x\n")
  try desk.home.write(
    ".aws/config", "[default]\ncredential_process = keygate credential aws aws/work\n")
  try desk.home.write("project/.env", "TOKEN=keygate://dev/TOKEN\n")
  try desk.home.write(
    "project/.envrc", "secrets=$(keygate env --env-file .env) || exit\neval \"$secrets\"\n")
  // With the default settings, three of the four jobs would fail without --wait.
  try desk.home.write(
    "Makefile",
    "all: a b c d\na b c d:\n\tkeygate exec --wait --secret-prefix dev/ printenv TOKEN\n")
  try desk.shell(
    """
    set -e
    direnv allow project; mkdir -p .config/sops/age; keygate age identity >.config/sops/age/keys.txt
    for n in $(seq 20); do echo "a: $n" >$n.yaml; sops encrypt -i --age "$(keygate age recipient)" $n.yaml; done
    """
  ).require()
}
