# The NixOS module. It writes the PAM lines itself, since `keygate pam enable` cannot there.
{ config, lib, pkgs, ... }:

let
  settings = config.services.keygate;

  # The key comes just before the first rule that asks for the password. nixpkgs defines the early
  # ones only where a keyring or the like needs the password too.
  passwordRule = service:
    let rules = config.security.pam.services.${service}.rules.auth;
    in rules.systemd_home-early or rules.unix-early or rules.systemd_home or rules.unix;
in
{
  options.services.keygate = {
    enable = lib.mkEnableOption "KeyGate";
    package = lib.mkOption {
      type = lib.types.package;
      description = "The result of package.nix.";
    };
    passwordless = lib.mkOption {
      type = lib.types.attrsOf (lib.types.enum [ "touch" "verify" "fingerprint" ]);
      default = { };
      example = { sudo = "verify"; };
      description = "The PAM services in which the key stands for the password, each with its policy.";
    };
  };

  config = lib.mkIf settings.enable {
    environment.systemPackages = [ settings.package pkgs.age ];
    users.groups.keygate = { };
    users.groups.keygate-sandbox = { };
    users.users.keygate-sandbox = { isSystemUser = true; group = "keygate-sandbox"; };
    services.udev.packages = [ settings.package ];
    systemd.packages = [ settings.package ];
    systemd.sockets.keygated.wantedBy = [ "sockets.target" ];

    # Only this command may make /var/lib/keygate: an empty store must not replace a lost one.
    system.activationScripts.keygate = {
      deps = [ "etc" "users" ];
      text = "${settings.package}/bin/keygate pam upgrade";
    };

    security.pam.services = builtins.mapAttrs
      (service: policy: {
        rules.auth.keygate = {
          order = (passwordRule service).order - 1;
          control = "sufficient";
          modulePath = "${settings.package}/lib/security/pam_keygate.so";
          args = [ "policy=${policy}" "locker=auto" ];
        };
      })
      settings.passwordless;
  };
}
