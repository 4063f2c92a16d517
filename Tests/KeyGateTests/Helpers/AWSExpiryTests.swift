import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// The botocore of the AWS CLI, which reads its credentials before each call. Nothing is sent.
@Suite(.timeLimited, .needsDesk, .needs("age", "aws")) struct AWSExpiryTests {
  private static let tenCalls = """
    import awscli, botocore.session, sys
    session = botocore.session.Session()
    for _ in range(10):
        try: print(session.get_credentials().get_frozen_credentials().secret_key)
        except Exception as error: print(error, file=sys.stderr)
    """

  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault(["aws/AWS_ACCESS_KEY_ID": "id", "aws/AWS_SECRET_ACCESS_KEY": "s3cret"])
    desk.environment["AWS_EC2_METADATA_DISABLED"] = "true"
    try desk.home.write("calls.py", Self.tenCalls)
    try setHelper("keygate credential aws aws")
  }

  private func setHelper(_ command: String) throws {
    try desk.home.write(".aws/config", "[default]\ncredential_process = \(command)\n")
  }

  private func expire(_ when: String, as format: String = "%FT%TZ") throws {
    try desk.shell(
      "TZ=UTC date -d '\(when)' +\(format) | keygate secret set aws/AWS_CREDENTIAL_EXPIRATION"
    ).ends(0)
    key.clearRecord()
  }

  @Test(arguments: ["keygate credential aws aws", "sh -c 'keygate credential aws aws'"])
  func nearTheExpiryTenCallsTakeOneTouchAndThePersonIsTold(helper: String) throws {
    try setHelper(helper)
    try expire("12 minutes")
    let sdk = try desk.launch(["/usr/bin/python3", "calls.py"], columns: 200).wait().ends(0)
    #expect(sdk.out == String(repeating: "s3cret\n", count: 10) && key.touchCount == 1)
    #expect(sdk.screen.ranges(of: "credentials expire in 1").count == 1)
  }

  @Test func expiredOnesAreRefusedByNameForOneTouch() throws {
    try expire("-1 minute")
    let sdk = try desk.shell("/usr/bin/python3 calls.py", touches: 1, of: key)
    #expect(sdk.out == "" && sdk.err.ranges(of: "under \"aws/\" expired at").count == 10)
  }

  @Test(arguments: ["%FT%TZ", "%FT%T%:z", "%FT%T.%3NZ", "%FT%T.%6N%:z"])
  func eachUsualSpellingOfTheTimeIsRead(format: String) throws {
    try expire("-1 minute", as: format)
    #expect(try desk.run("credential", "aws", "aws").ends(1, "expired at").out == "")
    try expire("1 hour", as: format)
    #expect(try !desk.run("credential", "aws", "aws").ends(0, "Expiration").err.contains("expire"))
  }

  @Test func aShellGetsNoLease() throws {
    try expire("12 minutes")
    try desk.shell("keygate credential aws aws; keygate credential aws aws", touches: 2, of: key)
  }
}
