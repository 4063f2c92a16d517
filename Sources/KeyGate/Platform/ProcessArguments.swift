import CArguments
import Glibc

/// The arguments after the program's name, byte for byte.
///
/// Never use `CommandLine`. It finds the arguments through `environ`, so it finds none once a
/// preloaded library has called `setenv`.
package func processArguments() throws -> [[UInt8]] {
  guard let arguments = keygate_arguments() else {
    throw KeyGateError(
      .usage, "The program's arguments cannot be read.",
      hint: "Start it with its own name as the first argument.")
  }
  return byteStrings(in: arguments + 1)
}
