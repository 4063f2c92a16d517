#!/bin/sh
# The steps around installing as root, for `make install`, the .rpm, the Arch package and the tarball.

keygate_has_systemd() { [ -d /run/systemd/system ]; }

keygate_bridge=/run/systemd/system/keygated.service.d/upgrade.conf

# This comes before any program is replaced, since an upgrade can stop half way. The services refuse
# every request unless they can start a child under this account, which the unit of 1.1.0 forbids.
keygate_prepare() {
  getent group keygate >/dev/null || groupadd --system keygate
  getent passwd keygate-sandbox >/dev/null ||
    useradd --system --user-group --no-create-home --home-dir /nonexistent --shell /bin/false keygate-sandbox
  if keygate_has_systemd && systemctl cat keygated.service >/dev/null 2>&1; then
    mkdir -p "${keygate_bridge%/*}"
    printf '%s\n' '[Service]' 'CapabilityBoundingSet=CAP_SETUID CAP_SETGID CAP_KILL' 'SystemCallFilter=seccomp' \
      >"$keygate_bridge"
    systemctl daemon-reload
  fi
}

keygate_activate() {
  keygate_reload
  if command -v systemctl >/dev/null; then systemctl enable keygated.socket keygate-rulesd.path; fi
  if keygate_has_systemd; then systemctl start keygated.socket keygate-rulesd.path; fi
}

keygate_has_selinux() { [ -e /sys/fs/selinux/enforce ] && command -v semodule >/dev/null; }

# Without the module, SELinux keeps greeters and polkit from the socket. `keygate doctor` says so.
keygate_load_policy() {
  keygate_has_selinux || return 0
  semodule -i "${prefix:-/usr}/share/selinux/packages/keygate.cil" || return 0
  # A socket gets its label from the service's program, and only when it is made.
  if [ -n "$(restorecon -v "${prefix:-/usr}/libexec/keygated")" ] && keygate_has_systemd; then
    systemctl stop keygated.service 2>/dev/null || true
    systemctl try-restart keygated.socket 2>/dev/null || true
  fi
}

keygate_unload_policy() {
  if keygate_has_selinux; then semodule -r keygate 2>/dev/null || true; fi
}

keygate_reload() {
  keygate_load_policy
  # It says why if it fails. PAM then refuses, and a half-made install would only add to that.
  "${prefix:-/usr}/bin/keygate" pam upgrade || true
  if keygate_has_systemd; then
    rm -f "$keygate_bridge"
    systemctl daemon-reload
    # PAM's socket stays open, and its next request starts the new keygated.
    systemctl stop keygated.service
    # Stopping the rule service would end its commands, so only an idle one is stopped.
    if [ "$(systemctl show --value -p TasksCurrent keygate-rulesd.service)" = 1 ]; then
      systemctl stop keygate-rulesd.service
    fi
  fi
  keygate_replace_rule_socket
  # That gives keys that are plugged in already their group.
  if [ -S /run/udev/control ]; then udevadm control --reload && udevadm trigger --subsystem-match=hidraw; fi
}

# Version 1.1.0 had a socket unit, which listened with rules or none.
keygate_replace_rule_socket() {
  link=/etc/systemd/system/sockets.target.wants/keygate-rulesd.socket
  [ -L $link ] || return 0
  rm $link
  systemctl enable keygate-rulesd.path
  if keygate_has_systemd; then
    systemctl stop keygate-rulesd.socket 2>/dev/null || true
    systemctl start keygate-rulesd.path
  fi
}

keygate_deactivate() {
  if keygate_has_systemd; then
    systemctl stop keygated.socket keygated.service keygate-rulesd.path keygate-rulesd.service
  fi
  if command -v systemctl >/dev/null; then systemctl disable keygated.socket keygate-rulesd.path; fi
  keygate_unload_policy
}
