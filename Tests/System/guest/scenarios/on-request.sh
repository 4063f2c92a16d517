#!/bin/bash
# shellcheck disable=SC2154 # machine.sh sets the variables
# Scenarios for guests of their own: `make test-debian-13`, `make test-confinement` and `make test-recipes`.

console_shows() { grep -qF -- "$1" /dev/vcs2; }

type_at_console() {
  # shellcheck disable=SC2016 # Perl expands it. 0x5412 is TIOCSTI.
  perl -e 'ioctl(STDIN, 0x5412, $_) or die $! for split //, "$ARGV[0]\n"' "$1" </dev/tty2
}

# log_in_at_console USER TEXT: through the real getty and login, on the second console.
log_in_at_console() {
  systemctl stop getty@tty2
  printf '\033c' >/dev/tty2
  systemctl start getty@tty2
  eventually console_shows 'login:'
  type_at_console "$1"
  eventually console_shows Password
  type_at_console "$2"
  eventually has_logged_in_or_failed
  fold -w 80 /dev/vcs2 | grep '[^ ]'
}

has_logged_in_or_failed() { console_shows 'NO WARRANTY' || console_shows 'incorrect' || console_shows 'ailure'; }

is_logged_in() { console_shows 'NO WARRANTY'; }

# Enrolled or not, with a second factor and with the key alone, at the console and through polkit.
every_login_works() {
  enable_pam login
  log_in_at_console alice "$password"
  console_shows 'Touch your security key'
  is_logged_in
  log_in_at_console bob "$password"
  is_logged_in

  enable_pam polkit-1
  start_pkexec
  answer Password "$password"
  see "Touch your security key" uid=0

  start root "echo $password | keygate pam keyring --user alice"
  answer "PIN for" "$pin"
  see "[exit 0]"
  enable_pam login --passwordless --keyring
  log_in_at_console alice "pin:$pin"
  console_shows 'and the keyring'
  is_logged_in
  exits 1 console_shows 'pam keyring'
  prints "pam sandbox" keygate pam status
  keygate pam status
}

under_selinux() {
  [[ $(getenforce) == Enforcing ]]
  echo "With no module, root's shell reaches the service and login does not."
  start root "SUDO_USER=alice keygate pam enable login"
  see "SELinux is enforcing" "semodule -i" "[exit 1]"
  diff -r /root/pam.d /etc/pam.d
  prints "SELinux is enforcing" as alice keygate doctor
  echo 'auth required pam_keygate.so nouserok second_factor' >>/etc/pam.d/login
  log_in_at_console alice "$password"
  exits 1 is_logged_in
  exits 1 keygate pam status
  cp /root/pam.d/login /etc/pam.d/
  enable_pam sudo
  start alice "sudo id"
  give_password alice
  see uid=0

  echo "The command that doctor gives loads it."
  # shellcheck disable=SC2016 # The backticks are the message's.
  sh -ec "$(keygate pam status | sed -n 's/.*`\(semodule .*\)`.*/\1/p')"
  every_login_works
  semodule -r keygate
  prints "SELinux is enforcing" keygate pam status

  echo "The rpm loads it by itself, and takes it out again."
  dpkg --remove keygate
  # Debian's policy has no domain for the scripts of an rpm, which the plugin would put them in.
  rpm --noplugins --install --nodeps /mnt/keygate.rpm
  ln -s /usr/lib64/security/pam_keygate.so /usr/lib/x86_64-linux-gnu/security/
  every_login_works
  systemctl start keygated.service
  prints keygated_t ps -o label -C keygated
  rpm --noplugins --erase keygate
  [[ $(semodule --list-modules) != *keygate* ]]
  [[ $(getenforce) == Enforcing ]]
}

under_apparmor() {
  aa-status | grep -E '^[1-9][0-9]* profiles are in enforce mode'
  every_login_works
  [[ $(journalctl --quiet) != *'apparmor="DENIED"'* ]]
}

the_recipe_opens_a_luks_volume() {
  truncate -s 32M /root/volume
  printf passphrase | cryptsetup luksFormat --pbkdf pbkdf2 --pbkdf-force-iterations 1000 /root/volume -
  echo 'KERNEL=="loop0", SYMLINK+="nvme0n1p3"' >/etc/udev/rules.d/90-volume.rules
  udevadm control --reload
  losetup /dev/loop0 /root/volume
  eventually test -e /dev/nvme0n1p3
  echo 'alice ALL = NOPASSWD: ALL' >/etc/sudoers.d/unattended
  example_with systemd-cryptenroll recipes.md >/tmp/recipe
  start alice "sh -e /tmp/recipe"
  answer "current passphrase" passphrase
  answer PIN "$pin"
  see "New FIDO2 token enrolled"
  answer PIN "$pin"
  see "[exit 0]"
  test -b /dev/mapper/data

  echo "The same key still passes PAM."
  stack same-key policy=touch
  prints "result: SUCCESS" as alice pam-client same-key alice

  echo "The spare takes the lost key's place."
  attach 2
  start root "$(sed 1q /tmp/recipe) --wipe-slot=fido2"
  answer "current passphrase" passphrase
  answer PIN "$pin"
  see "Wiped slot 1" "[exit 0]"
}

# Debian 13's pcscd asks polkit, which admits no process that has no session.
on_a_card() {
  local card=(keygate-sim --socket /run/card.socket) rule=/usr/share/polkit-1/rules.d/60-keygate.rules
  systemd-run --quiet --unit card /mnt/bin/keygate-sim --card --pin "$pin" --socket /run/card.socket
  # It would exit when idle, and the card could then not stay on its reader.
  # shellcheck disable=SC2016 # for perl to expand
  systemd-run --quiet --unit keep-pcscd perl -MIO::Socket::UNIX -e \
    '$s = IO::Socket::UNIX->new("/run/pcscd/pcscd.comm"); sleep'
  attach
  eventually prints "PC/SC, applet" keygate doctor --report
  start root "keygate enroll --system --user bob --name card --policy verify"
  answer "PIN for" "$pin"
  see "[exit 0]"
  stack card policy=verify
  "${card[@]}" unplug

  start bob "pam-client card bob"
  see "Tap your card on the reader for card."
  "${card[@]}" plug
  see "PIN of"
  "${card[@]}" unplug
  sleep 2
  printf '%s\n' "$pin" >&7
  see "Tap your card"
  "${card[@]}" plug
  see "[exit 0]"

  echo 'callers = bob
run = /usr/bin/id -un
account = carol' >/etc/keygate/rules/who
  eventually is_listening
  start bob "keygate run who"
  answer "PIN for" "$pin"
  see carol "[exit 0]"

  mv "$rule" /root/
  systemctl restart polkit
  start bob "pam-client card bob"
  see "pcscd refused the connection"
  mv /root/60-keygate.rules "$rule"
  systemctl stop card keep-pcscd
}
