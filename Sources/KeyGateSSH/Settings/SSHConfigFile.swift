import Glibc
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProcess
import KeyGateProof

/// `~/.ssh/config`, to which `keygate setup` offers to add the SSH agent.
package struct SSHConfigFile {
  private static let starter = "keygate ssh-agent"

  package let path = "\(SSHKeyFile.folder)/config"
  /// Where `keygate` is missing or fails, they do not apply, and ssh goes on as before.
  package let linesToAdd: [String]

  package init(for agent: SSHAgent) throws {
    let socket = agent.path.replacing("%", with: "%%")
    guard socket.escaped == socket, !socket.contains(where: #""\$"#.contains) else {
      throw KeyGateError(
        .invalidSettings, "ssh's configuration cannot name the path \(agent.path).",
        hint: #"Use `eval "$(keygate ssh-agent)"` instead."#)
    }
    // With ssh's token for the user's id, one file suits every machine.
    let portable = socket.replacing("/run/user/\(geteuid())/", with: "/run/user/%i/")
    linesToAdd = [
      "Match exec \"\(Self.starter) 2>/dev/null\"", "  IdentityAgent \"\(portable)\"", "Match all",
    ]
  }

  package var usesKeyGate: Bool { settings.contains { $0.contains(Self.starter) } }

  /// ssh takes the first such line that applies, so an earlier one wins over KeyGate's.
  package var namesAnotherAgent: Bool { settings.contains { $0.hasPrefix("identityagent") } }

  /// Nothing that is in the file changes.
  package func add() throws {
    let comment = "# KeyGate's SSH agent, which says what each touch is for."
    let text = (["", comment] + linesToAdd).map { $0 + "\n" }.joined()
    do {
      let file = try Descriptor(open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0o600))
      let size = try file.status().st_size
      do { try writeAll(text, to: file.raw) } catch {
        // Half a line would stop every ssh.
        ftruncate(file.raw, size)
        throw error
      }
    } catch let error as SystemError {
      throw KeyGateError(
        .storeUnwritable, "\(path) cannot be changed: \(error.text).",
        hint: "Add those lines yourself, wherever that file comes from.")
    }
  }

  private var settings: [String] {
    textLines(of: regularFile(at: path, limit: 1 << 20) ?? []).map { $0.trimmed.lowercased() }
      .filter { !$0.hasPrefix("#") }
  }
}
