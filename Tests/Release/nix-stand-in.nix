# Evaluates both expressions in full, with just enough of nixpkgs. It builds nothing.
let
  lib = {
    licenses.mit = "MIT";
    sourceTypes.binaryNativeCode = "binary";
    getLib = package: package;
    mkEnableOption = name: { };
    mkOption = option: option;
    mkIf = condition: settings: settings;
    types = { package = "package"; attrsOf = type: type; enum = values: values; };
  };
  package = import ../../packaging/nix/package.nix {
    inherit lib;
    stdenv = { mkDerivation = attributes: attributes; cc.cc.lib = "cc"; };
    autoPatchelfHook = "hook";
    libfido2 = "libfido2";
    openssl = "openssl";
    pam = "pam";
    udev = "udev";
    tarball = "/keygate-9.8.7-linux-x86_64.tar.xz";
  };
  module = import ../../packaging/nix/module.nix {
    inherit lib;
    pkgs.age = "age";
    config.services.keygate = { enable = true; package = "/store"; passwordless.sudo = "verify"; };
    config.security.pam.services.sudo.rules.auth.unix-early.order = 10;
  };
  rule = module.config.security.pam.services.sudo.rules.auth.keygate;
in
assert package.version == "9.8.7";
assert rule.modulePath == "/store/lib/security/pam_keygate.so" && builtins.head rule.args == "policy=verify";
builtins.deepSeq [ package module ] true
