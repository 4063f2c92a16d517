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

# example_with TEXT [PAGE]: prints the manual's example that holds this text.
example_with() { awk -v RS='```[a-z]*\n' -v text="$1" 'NR % 2 == 0 && index($0, text)' "/mnt/${2:-instead.md}"; }

test_the_recipes_hand_a_secret_to_systemd() {
  start alice "keygate enroll && keygate secret init --policy touch >/dev/null && printf t0ken | keygate secret set prod/BACKUP_TOKEN"
  see "[exit 0]"
  example_with 'systemd-creds encrypt' >/tmp/recipe
  echo 'alice ALL = NOPASSWD: ALL' >/etc/sudoers.d/unattended
  start alice "sh -e /tmp/recipe"
  see "[exit 0]"
  rm /etc/sudoers.d/unattended
  exits 1 grep -q t0ken /etc/credstore.encrypted/backup-token
  attach

  # shellcheck disable=SC2016 # The script expands it.
  printf '#!/bin/sh\necho "got ${TOKEN:-$(cat "$2")}" >/run/backup-ran\n' >/usr/local/bin/backup
  chmod 755 /usr/local/bin/backup
  example_with LoadCredentialEncrypted >/etc/systemd/system/backup.service
  systemctl start backup.service
  prints "got t0ken" cat /run/backup-ran
  rm /run/backup-ran /etc/systemd/system/backup.service
  PATH=/usr/local/bin:$PATH sh -ec "$(example_with 'systemd-creds decrypt')"
  prints "got t0ken" cat /run/backup-ran
}
