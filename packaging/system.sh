#!/bin/sh
# The steps around installing as root, for the .rpm, the Arch package and the tarball.

keygate_has_systemd() { [ -d /run/systemd/system ]; }

keygate_activate() {
  getent group keygate >/dev/null || groupadd --system keygate
  keygate_reload
  if command -v systemctl >/dev/null; then systemctl enable keygated.socket keygate-rulesd.socket; fi
  if keygate_has_systemd; then systemctl start keygated.socket keygate-rulesd.socket; fi
}

# The sockets stay open through an upgrade, and the next request starts the new keygated. The rule
# service is left to exit when it is idle, since stopping it would end its commands.
keygate_reload() {
  # It says why if it fails. PAM then refuses, and a half-made install would only add to that.
  "${prefix:-/usr}/bin/keygate" pam upgrade || true
  if keygate_has_systemd; then systemctl daemon-reload && systemctl stop keygated.service; fi
  # That gives keys that are plugged in already their group.
  if [ -S /run/udev/control ]; then udevadm control --reload && udevadm trigger --subsystem-match=hidraw; fi
}

keygate_deactivate() {
  if keygate_has_systemd; then
    systemctl stop keygated.socket keygated.service keygate-rulesd.socket keygate-rulesd.service
  fi
  if command -v systemctl >/dev/null; then systemctl disable keygated.socket keygate-rulesd.socket; fi
}
