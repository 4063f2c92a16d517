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

/// The path of the program that runs, with no links in it.
package func programPath() -> [UInt8] { resolvedPath(Array("/proc/self/exe".utf8)) ?? [] }

/// The program was started with no arguments at all, not even its name.
package struct MissingArguments: Error {}
