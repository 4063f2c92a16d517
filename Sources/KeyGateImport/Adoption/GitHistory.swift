import KeyGateOS
import KeyGateProcess

/// Every line that git has of one file, in any commit, stash or its index.
struct GitHistory {
  private static let sizeLimit = 64 << 20

  private let text = SecretBytes()
  private let file: ProjectFile

  /// Nil if git could not tell in time. Outside a repository there are no lines.
  init?(of file: ProjectFile, within limit: WaitLimit) {
    self.file = file
    guard let git = ProgramSearch.helper("git") else { return }
    let asStored = ["--no-ext-diff", "--no-textconv", "--no-color", "--text"]
    let questions = [
      ["log", "--all", "--reflog", "--follow", "-m", "--patch", "--format="] + asStored + [
        "--", file.name,
      ],
      ["cat-file", "blob", ":./" + file.name],
    ]
    for question in questions {
      var process = Subprocess(git, ["--literal-pathspecs", "-C", file.folder] + question)
      process.outputLimit = Self.sizeLimit
      guard let result = try? process.run(within: limit) else { return nil }
      text.append(result.output)
    }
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
