import FoundationEssentials

/// What a bug report about one attached key needs. It holds no credential and no key's name.
package struct KeyReport: Encodable, Sendable {
  /// One request that needs no touch, and what came of it.
  package struct Probe: Encodable, Sendable {
    package let question: String
    package let answer: String
  }

  package let path: String
  package let product: String
  /// The bus, vendor and product numbers.
  package let hidId: String?
  package var transport: String?
  /// Nil where the key is used through U2F.
  package var info: KeyDescription?
  package var probes: [Probe] = []
  /// Why the key could not be asked.
  package var failure: String?

  fileprivate init(_ node: KeyNode) {
    path = node.path
    product = node.product
    let name = node.path.split(separator: "/").last ?? ""
    let event = contentsOfSmallFile("/sys/class/hidraw/\(name)/device/uevent") ?? []
    hidId = textLines(of: event).first { $0.hasPrefix("HID_ID=") }.map { String($0.dropFirst(7)) }
  }
}

extension Doctor {
  /// Asks each attached key a few questions that need no touch and spend no PIN try.
  package func keyReports() throws -> [KeyReport] {
    guard try PromptLock.obstacle(at: gate.locations.promptLock) == nil else { return [] }
    let keys = keysToProbe
    let outcomes = try Race(on: gate.bus) { device, _ in device.report(probing: keys) }
      .survey(cancellation)
    return outcomes.map { node, outcome in
      var failed = KeyReport(node)
      failed.failure = outcome.failure?.message
      return (try? outcome.get()) ?? failed
    }
  }
}

extension FidoDevice {
  fileprivate func report(probing keys: [KeyRecord]) -> KeyReport {
    var report = KeyReport(node)
    report.transport = transportDescription
    report.info = info.description
    func ask(_ question: String, _ answer: () throws -> String) {
      let text: String
      do { text = try answer() } catch {
        text = (error as? FidoStatus)?.name ?? KeyGateError(error).message
      }
      let remark = link.hasWaitedForPerson ? ", after it asked for a touch" : ""
      report.probes.append(.init(question: question, answer: text + remark))
    }

    if info.supportsPIN { ask("PIN tries") { String(try pinTries()) } }
    let foreign = Credential(
      id: randomBytes(64), relyingParty: "keygate:report", algorithm: .es256, publicKey: Data())
    ask("silent assertion, foreign credential") { try describeSilentAnswer(to: [foreign]) }
    for (number, batch) in zip(1..., info.batches(of: keys)) {
      ask("silent assertion, enrolled list \(number) (\(counted(batch.count, "credential")))") {
        try describeSilentAnswer(to: batch.map(\.credential))
      }
    }
    return report
  }

  private func describeSilentAnswer(to credentials: [Credential]) throws -> String {
    let challenge = randomBytes(32)
    let reply = try promptly { try sign(challenge, with: credentials, touch: false) }
    guard let credential = reply.credential else { return "FIDO_OK, for an unknown credential" }
    let isValid = (try? reply.assertion.verify(challenge, by: credential, requiring: nil)) != nil
    return "FIDO_OK, with \(isValid ? "a valid" : "an invalid") signature"
  }
}
