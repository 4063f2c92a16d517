import CArguments
import Glibc

/// The arguments after the program's name, byte for byte.
///
/// Never use `CommandLine`. It finds the arguments through `environ`, so it finds none once a
/// preloaded library has called `setenv`.
package func processArguments() throws -> [[UInt8]] {
  guard let arguments = keygate_arguments() else { throw MissingArguments() }
  return byteStrings(in: arguments + 1)
}

/// The name that the program was called by, without its folder.
package func programName() -> [UInt8] {
  byteStrings(in: keygate_arguments()).first?.split(separator: UInt8(ascii: "/")).last.map(
    Array.init) ?? []
}

/// The program was started with no arguments at all, not even its name.
package struct MissingArguments: Error {}
