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
    libseccomp = "libseccomp";
    openssl = "openssl";
    pam = "pam";
    pcsclite = "pcsclite";
    udev = "udev";
    tarball = "/keygate-9.8.7-linux-x86_64.tar.xz";
  };
  moduleWith = rules: (import ../../packaging/nix/module.nix {
    inherit lib;
    pkgs.age = "age";
    config.services.keygate = { enable = true; package = "/store"; passwordless.sudo = "verify"; };
    config.security.pam.services.sudo.rules.auth = builtins.mapAttrs (name: order: { inherit order; }) rules;
  }).config;
  ruleOf = module: module.security.pam.services.sudo.rules.auth.keygate;

  # The auth rules of nixos/modules/security/pam.nix, which are 100 apart. A service has the early ones
  # only if it has a keyring or the like.
  plain = moduleWith { fprintd = 100; systemd_home = 200; unix = 300; deny = 400; };
  withKeyring = moduleWith {
    fprintd = 100;
    systemd_home-early = 200;
    unix-early = 300;
    gnome_keyring = 400;
    systemd_home = 500;
    unix = 600;
    deny = 700;
  };
in
assert package.version == "9.8.7";
assert (ruleOf plain).modulePath == "/store/lib/security/pam_keygate.so";
assert builtins.head (ruleOf plain).args == "policy=verify";
assert (ruleOf plain).order == 199 && (ruleOf withKeyring).order == 199;
assert plain.system.activationScripts.keygate.text == "/store/bin/keygate pam upgrade";
assert !(plain.systemd ? tmpfiles);
builtins.deepSeq [ package plain withKeyring ] true
