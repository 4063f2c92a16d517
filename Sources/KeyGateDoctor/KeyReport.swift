import FoundationEssentials
import KeyGateKeys
import KeyGateOS
import KeyGateProof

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
    guard try PromptLock.obstacle(at: engine.locations.promptLock) == nil else { return [] }
    let keys = keysToProbe
    let results = try engine.survey(cancellation) { try $0.report(probing: keys) }
    return results.map { result in
      var failed = KeyReport(result.node)
      failed.failure = result.outcome.failure?.message
      return (try? result.outcome.get()) ?? failed
    }
  }
}

extension Authenticator {
  fileprivate func report(probing keys: [KeyRecord]) throws -> KeyReport {
    var report = KeyReport(node)
    report.transport = transport
    report.info = try describeModel()
    // Pico Fido crashes if it is asked this with no PIN set.
    if info.hasPIN {
      report.probes.append(
        .init(question: "PIN tries", answer: describe { String(try pinTries()) }))
    }
    let foreign = Credential(
      id: randomBytes(64), relyingParty: "keygate:report", algorithm: .es256, publicKey: Data())
    report.probes.append(probe("foreign credential", with: [foreign]))
    for (number, batch) in zip(1..., info.batches(of: keys)) {
      let list = "enrolled list \(number) (\(counted(batch.count, "credential")))"
      report.probes.append(probe(list, with: batch.map(\.credential)))
    }
    return report
  }

  private func probe(_ what: String, with credentials: [Credential]) -> KeyReport.Probe {
    var saidTouchIsNeeded = false
    let result = Result { try signSilently(with: credentials) { saidTouchIsNeeded = true } }
    let answer = describe {
      switch try result.get() {
      case .proves: "FIDO_OK, with a valid signature"
      case .claims: "FIDO_OK, with an invalid signature"
      case .willNotSay: "FIDO_OK, for an unknown credential"
      }
    }
    // Solo says so and answers all the same. A key that really waits has to be cancelled.
    let hasAnswered = result.failure.map { ($0 as? FidoStatus)?.isAbsent == true } ?? true
    let remark = saidTouchIsNeeded && !hasAnswered ? ", after it asked for a touch" : ""
    return KeyReport.Probe(question: "silent assertion, \(what)", answer: answer + remark)
  }

  private func describe(_ answer: () throws -> String) -> String {
    do { return try answer() } catch {
      return (error as? FidoStatus)?.name ?? KeyGateError(error).message
    }
  }
}
