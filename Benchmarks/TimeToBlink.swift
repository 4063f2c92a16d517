import FoundationEssentials
import Glibc
import KeyGate
import KeyGateOS
import KeyGateProof
import KeyGateSimulator
import KeyGateTestSupport
import KeyGateWire

/// KeyGate against pam_u2f on one modelled key, with fido2-assert as the floor.
func raceToBlink() throws {
  header(
    "Program", "Enrolled", "Round trips", "To blink (ms)", "Whole run (ms)", "Ratio to pam_u2f")
  for enrolled in [1, 24] { try BlinkRace(enrolled: enrolled).run() }
}

private struct BlinkRace {
  let enrolled: Int
  let desk: Desk
  let key: VirtualKey
  let system = Locations.system(Account(id: 0)!)

  init(enrolled: Int) throws {
    self.enrolled = enrolled
    desk = try Desk()
    key = try desk.enroll()
    try desk.succeed(["reset", "--system", "--yes"])
    try desk.succeed(["enroll", "--system"])
    try desk.addAbsentKeys(enrolled - 1)
    try desk.addAbsentKeys(enrolled - 1, to: system)

    let entry = try desk.shell("pamu2fcfg -n -o pam://bench; exit").require().out.trimmed
    let handle = String(entry.dropFirst().prefix { $0 != "," })
    let absent = (1..<enrolled).map {
      ":"
        + Data(repeating: UInt8($0), count: Data(base64Encoded: handle)!.count)
        .base64EncodedString()
        + entry.dropFirst(1 + handle.count)
    }
    try desk.home.write("u2f_keys", "root" + absent.joined() + entry + "\n")
    try desk.home.write(
      "request", "\(Data(count: 32).base64EncodedString())\npam://bench\n\(handle)\n")
    try desk.shell(
      """
      echo "auth required pam_u2f.so cue origin=pam://bench authfile=$HOME/u2f_keys" >/etc/pam.d/u2f
      echo "auth required \(Desk.programs)/pam_keygate.so" >/etc/pam.d/keygate
      """
    ).require()
    key.configuration.latency = .benchmark
  }

  func run() throws {
    var service = try startService()
    let unlock = { try desk.launch([Desk.keygate, "unlock"]) }
    let pam = { (name: String) in try desk.launch(["pamtester", name, "root", "authenticate"]) }
    var contestants: [(String, () throws -> [Double])] = [
      ("pam_u2f", { try sample { try pam("u2f") } }),
      ("`keygate unlock`", { try sample(unlock) }),
      ("KeyGate's PAM, service running", { try sample { try pam("keygate") } }),
    ]
    if enrolled == 1 {
      contestants.append(
        (
          "`keygate unlock`, the key just plugged in",
          {
            try desk.forgetPlug(in: desk.home[Home.state])
            return try sample(unlock)
          }
        ))
      contestants.append(
        (
          "KeyGate's PAM, service running, the key just plugged in",
          {
            try desk.forgetPlug(in: system.ledger.path)
            return try sample { try pam("keygate") }
          }
        ))
      contestants.append(
        (
          "`keygate unlock`, just plugged in, a model that blinks for strangers",
          {
            try desk.forgetPlug(in: desk.home[Home.state])
            try desk.noteThatModelBlinks(true)
            defer { try? desk.noteThatModelBlinks(false) }
            return try sample(unlock)
          }
        ))
      let floor = ["fido2-assert", "-G", "-p", "-i", "request", "/dev/hidraw0"]
      contestants.append(("`fido2-assert`, the floor", { try sample { try desk.launch(floor) } }))
      contestants.append(
        (
          "KeyGate's PAM, cold start",
          {
            service.signal(SIGKILL)
            try service.wait()
            defer { _ = try? pam("keygate").wait() }
            return try sample {
              service = try startService()
              return try pam("keygate")
            }
          }
        ))
    } else {
      contestants.append(
        (
          "`keygate unlock`, just plugged in, another key used last",
          {
            try desk.noteUseOfAbsentKeys(1)
            return try sample(unlock)
          }
        ))
      contestants.append(
        (
          "`keygate unlock`, just plugged in, the key unused for longest",
          {
            try desk.noteUseOfAbsentKeys(enrolled - 1)
            return try sample(unlock)
          }
        ))
    }
    let results = try interleave(contestants.map(\.1))
    for ((name, _), figures) in zip(contestants, results) {
      row(
        name, "\(enrolled)", figures[0].text(0), figures[1].text(), figures[2].text(),
        (figures[1] / results[0][1]).text(2))
    }
  }

  private func startService() throws -> Child {
    unlink(ServiceSocket.pam.path)
    let service = try desk.launch(["\(Desk.programs)/keygated"])
    try eventually("the service") { ServiceSocket.pam.isListening }
    return service
  }

  private func sample(_ start: () throws -> Child) throws -> [Double] {
    key.clearRecord()
    let began = now()
    try start().wait().require()
    let whole = now() - began
    let record = key.record
    return [Double(record.requests.count), record.blinkTimes[0].milliseconds - began, whole]
  }
}

extension Desk {
  /// Makes the ledger say that the key was plugged in another time when it was last used.
  fileprivate func forgetPlug(in ledger: String) throws {
    try shell(#"sed -i 's/"plug" : "/&earlier/' \#(ledger)"#).require()
  }

  fileprivate func noteThatModelBlinks(_ blinks: Bool) throws {
    try shell(#"sed -i -E 's/("blinksForStrangers" : )\w+/\1\#(blinks)/' \#(Home.state)"#).require()
  }

  /// Makes the attached key just plugged in, with `count` others used since it was.
  fileprivate func noteUseOfAbsentKeys(_ count: Int) throws {
    let engine = try home.engine()
    let absent = try engine.keys.load().keys.prefix(count)
    try engine.attempts.update { ledger in
      for key in absent { ledger.record(Ledger.Use(key: key.id, counter: 0, time: 0, plug: "")) }
    }
    try forgetPlug(in: home[Home.state])
  }
}
