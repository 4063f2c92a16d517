import KeyGateTestSupport
import Testing

/// The real kubectl, against a stand-in for the cluster.
@Suite(.timeLimited, .needsDesk, .needsConda, .needs("age", "python3", "openssl"))
struct KubectlTests {
  private static let listing = "kubectl get namespaces -o name"

  let at: VaultDesk
  let server: Child

  init() throws {
    at = try VaultDesk()
    at.desk.useConda("kubectl")
    try at.home.write("token", "t0ken")
    let certificates = """
      for name in server client; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name \
          -addext subjectAltName=IP:127.0.0.1 -keyout $name.key -out $name.crt
      done
      """
    try at.run(certificates, touches: 0)
    let program = "\(repository)/Tests/KeyGateTests/Fixtures/kubernetes_api.py"
    server = try at.desk.launch(["env", "-u", "LD_PRELOAD", "/usr/bin/python3", program]).awaits(
      "listening")
    let cluster = """
      kubectl config set-cluster c --server https://127.0.0.1:\(server.err.filter(\.isNumber)) --certificate-authority server.crt
      kubectl config set-context c --cluster c --user staging; kubectl config use-context c
      """
    try at.run(cluster, touches: 0)
    try at.run("echo t0ken | " + recipe(in: "tools", containing: "kubectl config"))
  }

  @Test(arguments: ["v1", "v1beta1"]) func aTokenTakesOneTouchOrALease(version: String) throws {
    try at.run("sed -i 's|k8s.io/v1|k8s.io/\(version)|' .kube/config", touches: 0)
    let outcome = try at.run(Self.listing).ends(0, "Give kubectl its login", "Secrets: k8s/staging")
    #expect(outcome.out == "namespace/shop\n")
    try at.run(Self.listing)
    try at.openEverydayLease(by: "k8s/staging")
    try at.run(Self.listing, touches: 0)
  }

  @Test func aShellThatRunsItByHandGetsNoLease() throws {
    try at.run(
      "keygate credential kubectl k8s/staging; keygate secret get k8s/staging; true", touches: 2)
  }

  @Test func aCertificateServesToo() throws {
    try at.run("cat client.key client.crt | keygate secret set k8s/staging")
    #expect(try at.run(Self.listing).out == "namespace/shop\n")
  }

  @Test(arguments: [
    ("printf stale | keygate secret set k8s/staging", "logged in"),
    ("keygate secret remove k8s/staging", "No secret is named"),
    ("keygate secret set k8s/staging <client.crt", "neither a token"),
  ])
  func kubectlsRetriesCostNoFurtherTouch(change: String, message: String) throws {
    try at.run(change)
    try at.run(Self.listing, status: 1).ends(1, message)
  }

  @Test func aRefusalCostsOneAttempt() throws {
    at.key.configuration.touch = .decline
    #expect(try at.desk.shell(Self.listing).ends(1).out == "")
    #expect(try at.desk.attemptsLeft == 2)
    let unknown =
      #"KUBERNETES_EXEC_INFO='{"apiVersion":"v9"}' keygate credential kubectl k8s/staging"#
    try at.run(unknown, touches: 0, status: 1).ends(1, "apiVersion")
  }
}
