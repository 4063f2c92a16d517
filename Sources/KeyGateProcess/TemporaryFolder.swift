import Glibc
import KeyGateOS

/// Makes a new folder that only this user can enter, and returns its path.
package func makeTemporaryFolder(named name: String, in parent: String = "/tmp") throws(SystemError)
  -> String
{
  var path = Array("\(parent)/\(name).XXXXXX".utf8CString)
  guard mkdtemp(&path) != nil else { throw SystemError() }
  return String(decoding: [UInt8](cString: path), as: UTF8.self)
}
