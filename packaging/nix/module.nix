# The NixOS module. It writes the PAM lines itself, since `keygate pam enable` cannot there.
{ config, lib, pkgs, ... }:

let
  settings = config.services.keygate;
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
    services.udev.packages = [ settings.package ];
    systemd.packages = [ settings.package ];
    systemd.sockets.keygated.wantedBy = [ "sockets.target" ];
    systemd.tmpfiles.rules = [ "d /var/lib/keygate 0700 root root" ];

    security.pam.services = builtins.mapAttrs
      (service: policy: {
        rules.auth.keygate = {
          order = config.security.pam.services.${service}.rules.auth.unix-early.order - 1;
          control = "sufficient";
          modulePath = "${settings.package}/lib/security/pam_keygate.so";
          args = [ "policy=${policy}" "locker=auto" ];
        };
      })
      settings.passwordless;
  };
}
