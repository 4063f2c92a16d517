import FoundationEssentials
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProcess
import KeyGateProof

extension ClientProgram {
  /// Adds the commit or tag that `message` is the hash of, if the program has that open, as
  /// `ssh-keygen` has while it signs.
  func addGitObject(for message: SignedData.Message, to signing: inout SSHSigning) {
    guard message.namespace == "git",
      let bytes = openFiles(upTo: GitObject.sizeLimit).first(where: message.isHash),
      let object = GitObject(bytes)
    else { return }
    signing.gitObject = Data(bytes)
    signing.repository = repository(holding: object.objectID)
  }

  /// The repository that the program works in, if it has that object.
  private func repository(holding objectID: String) -> String? {
    guard let folder, let git = ProgramSearch.helper("git") else { return nil }
    var arguments = ["-C", String(decoding: folder, as: UTF8.self)]
    if let named = variables?["GIT_DIR"] { arguments.append("--git-dir=\(named)") }
    var query = Subprocess(
      git, arguments + ["rev-parse", "\(objectID)^{object}", "--absolute-git-dir"])
    // A partial clone would otherwise fetch an object that it lacks.
    query.variables["GIT_ALLOW_PROTOCOL"] = "none"
    guard let result = try? query.run(within: WaitLimit(timeout: .seconds(2))), result.succeeded
    else { return nil }
    let path = result.output.unprotectedText.drop { $0 != "\n" }.dropFirst().dropLast()
    let shown = path.hasSuffix("/.git") ? path.dropLast("/.git".count) : path
    let isLinked = Self.linkedRepository(in: folder) == Array(path.utf8)
    return (isLinked ? folder : Array(shown.utf8)).shellQuoted.shortened(to: 500)
  }

  /// In a worktree or a submodule, `.git` is a file that says where the repository is.
  private static func linkedRepository(in folder: [UInt8]) -> [UInt8]? {
    let name = String(decoding: folder, as: UTF8.self)
    guard
      let line = regularFile(at: "\(name)/.git", limit: 4096).flatMap({ textLines(of: $0).first })
    else { return nil }
    let target = line.trimmingPrefix("gitdir: ")
    return resolvedPath(Array((target.hasPrefix("/") ? String(target) : "\(name)/\(target)").utf8))
  }
}
