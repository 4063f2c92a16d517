import Glibc
import KeyGateOS
import KeyGateProcess

/// Every line that git has of one file, in any commit, stash or its index.
struct GitHistory {
  private static let sizeLimit = 64 << 20

  private let text = SecretBytes()
  private let file: ProjectFile

  /// Nil if git could not tell. Outside a repository there are no lines.
  init?(of file: ProjectFile, within limit: WaitLimit) {
    self.file = file
    guard Self.isInRepository(file.folder) else { return }
    guard let git = ProgramSearch.helper("git") else { return nil }
    func ask(_ question: [String]) -> Subprocess.Result? {
      var process = Subprocess(git, ["--literal-pathspecs", "-C", file.folder] + question)
      process.outputLimit = Self.sizeLimit
      return try? process.run(within: limit)
    }
    let everyChange = ["log", "--all", "--reflog", "--follow", "-m", "--patch", "--format="]
    let asStored = ["--no-ext-diff", "--no-textconv", "--no-color", "--text"]
    // The second question fails for a file that is not in the index, which is an answer too.
    guard let log = ask(everyChange + asStored + ["--", file.name]), log.succeeded,
      let staged = ask(["cat-file", "blob", ":./" + file.name])
    else { return nil }
    text.append(log.output)
    text.append(staged.output)
  }

  /// git ends with the same status outside a repository as in one that it refuses to read.
  private static func isInRepository(_ folder: String) -> Bool {
    folder.indices.contains { folder[$0] == "/" && access("\(folder[...$0]).git", F_OK) == 0 }
  }

  /// The search happens here, since a value must not be an argument of git's.
  func variables(among entries: [Adoption.Entry]) -> [String] {
    let found = entries.filter { entry in
      let longestLine = file.text[entry.source.written].lines.max { $0.count < $1.count }
      return longestLine.map(has) == true
    }
    return Set(found.map(\.variable)).sorted()
  }

  private func has(_ line: SecretBytes) -> Bool {
    text.withUnsafeBytes { all in line.withUnsafeBytes { all.firstRange(of: $0) != nil } }
  }
}
