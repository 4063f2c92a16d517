import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

// The places of a user's own files.
extension Locations {
  /// The XDG folders that `variable` names. The specification says to ignore relative ones.
  package static func user(
    variable: (String) throws -> String? = text(ofVariable:)
  ) throws -> Locations {
    func absolute(_ name: String) throws -> String? {
      try variable(name).flatMap { $0.utf8.first == UInt8(ascii: "/") ? $0 : nil }
    }
    func folder(_ name: String, _ standard: String) throws -> String {
      if let folder = try absolute(name) { return "\(folder)/keygate" }
      guard let home = try absolute("HOME") ?? Account(id: geteuid())?.home else {
        throw KeyGateError(
          .invalidSettings, "There is no home folder with a UTF-8 name.", hint: "Set HOME.")
      }
      return "\(home)/\(standard)/keygate"
    }
    return Locations(
      settings: try folder("XDG_CONFIG_HOME", ".config") + "/config",
      data: try folder("XDG_DATA_HOME", ".local/share"),
      state: try folder("XDG_STATE_HOME", ".local/state"),
      runtime: (try? absolute("XDG_RUNTIME_DIR")).map { "\($0)/keygate" }, account: nil)
  }

  /// Repairing a path that is not UTF-8 would name another folder, so it is refused.
  package static func text(ofVariable name: String) throws -> String? {
    guard let bytes = environmentBytes(name), bytes.first == UInt8(ascii: "/") else { return nil }
    if let text = String(validating: bytes, as: UTF8.self) { return text }
    let repaired = String(decoding: bytes, as: UTF8.self)
    let rescue =
      access(repaired, F_OK) == 0 ? " Your KeyGate files may be in \(repaired.shellQuoted)." : ""
    throw KeyGateError(
      .invalidSettings, "\(name) names a folder whose path is not UTF-8 text.",
      hint: "Make a link with a UTF-8 name to that folder, and set \(name) to the link." + rescue)
  }

  package var jobRefusals: PrivateFile { file("jobs.json", in: state) }

  package var wrappers: String { "\(data)/bin" }

  /// The folder for what ends at logout. It throws unless only this user can change what holds it.
  package func runtimeFolder() throws -> PrivateFolder {
    var status = stat()
    guard let runtime, stat(String(runtime.dropLast("/keygate".count)), &status) == 0,
      status.st_uid == geteuid(), status.st_mode & 0o022 == 0
    else {
      throw KeyGateError(
        .invalidSettings, "This needs a runtime folder that only you can change.",
        hint: "Set XDG_RUNTIME_DIR to one, as logging in usually does.")
    }
    return PrivateFolder(path: runtime)
  }
}
