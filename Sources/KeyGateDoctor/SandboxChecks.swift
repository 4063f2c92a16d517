import KeyGatePAMService
import KeyGateProof
import KeyGateRuleClient
import KeyGateWire

// Each root service is asked to start its children, as it would for a request.
extension PamDoctor {
  static var sandbox: Finding {
    Finding("pam sandbox") {
      let service = try Channel(toAnyUser: ServiceSocket.pam.connect(), limits: .narrow)
      service.send(frame: Frame(.check, payload: []))
      // An earlier release hangs up on a frame that it does not know.
      guard let reply = try? service.receiveFrame(oneOf: [.info, .error], by: .now + .seconds(30))
      else { throw KeyGateError.hasNoSandbox("keygated") }
      guard reply.kind == .info else {
        throw KeyGateError(
          .serviceUnavailable, String(decoding: reply.payload, as: UTF8.self),
          hint: "As root, install KeyGate again and restart keygated.")
      }
      return "keygated asks keys from a child with no rights."
    }
  }
}

extension Doctor {
  var ruleSandbox: Finding {
    Finding("rule sandbox") {
      guard try RuleChannel.checkSandbox(cancellation) else {
        throw KeyGateError.hasNoSandbox("keygate-rulesd")
      }
      return "Each of the rule service's children works, with no rights."
    }
  }
}

extension KeyGateError {
  fileprivate static func hasNoSandbox(_ service: String) -> Self {
    Self(
      .serviceUnavailable,
      "\(service) did not take a check of its sandbox. It may be of an earlier release, which has none.",
      hint: "As root, restart it: `systemctl restart \(service)`.")
  }
}
