import FoundationEssentials
import Testing

@Suite(.timeLimited) struct ManualLinkTests {
  @Test func everyLinkOfTheManualLeadsToAPageAndAHeading() throws {
    let files = FileManager.default
    let pages =
      try files.contentsOfDirectory(atPath: repository)
      + files.subpathsOfDirectory(atPath: "\(repository)/docs").map { "docs/\($0)" }
    var count = 0
    for page in pages where page.hasSuffix(".md") {
      let folder = page.split(separator: "/").dropLast().map { "\($0)/" }.joined()
      for link in try repositoryFile(page).matches(of: /\]\(([^):#]*)(?:#([^)]*))?\)/) {
        count += 1
        let text = try? repositoryFile(link.1.isEmpty ? page : folder + link.1)
        let anchors = (text ?? "").split(separator: "\n").filter { $0.hasPrefix("#") }.map {
          heading in
          heading.drop { $0 != " " }.dropFirst().lowercased().replacing(" ", with: "-")
            .filter { $0.isLetter || $0.isNumber || "-_".contains($0) }
        }
        #expect(
          text != nil && link.2.map { anchors.contains(String($0)) } != false, "\(page): \(link.0)")
      }
    }
    #expect(count > 100)
  }
}
