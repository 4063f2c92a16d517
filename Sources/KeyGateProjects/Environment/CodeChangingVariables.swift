/// The variables through which a `.env` file could make a command run other code.
///
/// No such list can be complete, so a prompt also names every other variable that a file sets.
enum CodeChangingVariables {
  private static let names = Set(
    words(
      """
      HOME SHELL ENV IFS ZDOTDIR SHELLOPTS BASHOPTS PS0 PS1 PS2 PS3 PS4 PROMPT PROMPT2 PROMPT3 PROMPT4 RPROMPT RPS1
      PROMPT_COMMAND HISTFILE INPUTRC NULLCMD READNULLCMD MODULE_PATH
      EDITOR VISUAL PAGER MANPAGER BROWSER LESSOPEN LESSCLOSE VIMINIT EXINIT
      CC CXX CPP LD AR AS MAKE MAKEFILES LDLIBS COMPILER_PATH LIBRARY_PATH GCC_EXEC_PREFIX
      C_INCLUDE_PATH CPLUS_INCLUDE_PATH PKG_CONFIG PKG_CONFIG_PATH
      NODE_PATH NODE_REPL_EXTERNAL_MODULE VIRTUAL_ENV JAVA_HOME GOROOT GOPROXY GOENV GOTOOLCHAIN
      KUBECONFIG DOCKER_CONFIG DOCKER_HOST AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE GNUPGHOME RSYNC_RSH
      SSH_SK_PROVIDER SSH_SK_HELPER SSH_PKCS11_HELPER R_PROFILE R_PROFILE_USER PHPRC PHP_INI_SCAN_DIR TCLLIBPATH
      """))
  private static let prefixes = words(
    """
    LD_ DYLD_ GCONV_ GLIBC_ BASH_ ZSH_ FISH_ XDG_ KEYGATE_ DIRENV_ OPENSSL_ GTK_ GIO_ QT_ GIT_
    PYTHON PIP_ UV_ PERL RUBY GEM_ BUNDLE_ LUA_ NPM_CONFIG_ YARN_ PNPM_ BUN_ DENO_
    CARGO_ RUSTC RUSTDOC RUSTUP_ CGO_ CMAKE_ DOTNET_ CORECLR_ TF_CLI_ TF_PLUGIN_ ANSIBLE_
    """)
  private static let suffixes = words(
    "_OPTIONS _OPTS _ASKPASS _EDITOR _PAGER _COMMAND _CMD _FUNCTIONS _PRELOAD")

  /// zsh and npm read some of them in lower case.
  static func contains(_ variable: String) -> Bool {
    let name = variable.uppercased()
    // CLASSPATH and CFLAGS count. UPLOAD_PATH and FEATURE_FLAGS are an app's own.
    let isSearchPathOrFlags = ["PATH", "FLAGS"].contains {
      name.hasSuffix($0) && !name.hasSuffix("_" + $0)
    }
    return isSearchPathOrFlags || names.contains(name) || prefixes.contains(where: name.hasPrefix)
      || suffixes.contains(where: name.hasSuffix)
  }

  private static func words(_ text: String) -> [String] {
    text.split(whereSeparator: \.isWhitespace).map(String.init)
  }
}
