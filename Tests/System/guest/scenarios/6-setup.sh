#!/bin/bash
# shellcheck disable=SC2154 # machine.sh sets the variables

pam_is_as_installed() { diff -r /root/pam.d /etc/pam.d; }

test_enable_then_disable_leaves_pam_as_it_was() {
  enable_pam sudo --dry-run
  prints "+auth" cat "$screen"
  pam_is_as_installed

  enable_pam sudo
  prints "SSH" cat "$screen"
  enable_pam polkit-1
  grep pam_keygate /etc/pam.d/sudo-i
  cp -a /etc/pam.d /tmp/enabled
  enable_pam sudo
  diff -r /tmp/enabled /etc/pam.d
  prints "sudo-i" keygate pam status

  enable_pam sudo --passwordless --policy touch
  keygate pam disable sudo
  keygate pam disable polkit-1
  pam_is_as_installed
}

test_enable_needs_a_working_authentication() {
  exits 5 env SUDO_USER=bob keygate pam enable sudo
  keygate-sim set touch decline
  exits 1 env SUDO_USER=alice keygate pam enable sudo
  keygate-sim set touch now
  systemctl stop keygated.socket keygated.service
  exits 1 env SUDO_USER=alice keygate pam enable sudo
  pam_is_as_installed
}

test_the_service_exits_when_idle() {
  stack locker ""
  prints "result: SUCCESS" pam-client locker alice
  eventually exits 3 systemctl is-active --quiet keygated.service
  prints "result: SUCCESS" pam-client locker alice
}

test_the_service_runs_by_hand_too() {
  stack locker ""
  prints "already listens" /usr/libexec/keygated
  systemctl stop keygated.socket
  systemd-run --quiet --unit by-hand /usr/libexec/keygated
  eventually prints "result: SUCCESS" as alice pam-client locker alice
  systemctl stop by-hand
}
