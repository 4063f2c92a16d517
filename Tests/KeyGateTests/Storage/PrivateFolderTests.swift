import Glibc
import KeyGate
import KeyGateTestSupport
import Testing

@testable import KeyGateOS

@Suite(.timeLimited) struct PrivateFolderTests {
  let home: Home
  init() throws { home = try Home() }

  /// Why root's store may not be at `name`, where a user's may.
  private func systemRefusal(of name: String) throws -> String {
    try #require(try PrivateFolder(path: home[name]).open() != nil)
    let error = try #require(throws: FileError.self) {
      _ = try PrivateFolder(path: home[name], isSystem: true).open()
    }
    return KeyGateError(error).message
  }

  @Test func rootsFolderIsNoLink() throws {
    symlink(home["bin"], home["link"])
    #expect(try systemRefusal(of: "link").contains(home["link"]))
  }

  @Test func rootsFolderLiesUnderNoneThatOthersCanChange() throws {
    chmod(home.path, 0o777)
    #expect(try systemRefusal(of: "bin").contains("not safe"))
  }

  @Test func anotherUsersFileIsRefused() throws {
    var status = stat()
    status.st_uid = geteuid() + 1
    let error = try #require(throws: FileError.self) {
      try PrivateFolder.checkOwnership(status, of: "keys.json")
    }
    #expect(KeyGateError(error).message.contains("another user"))
  }
}
