#!/bin/bash
# shellcheck disable=SC2154 # machine.sh sets the variables

cue="Touch your security key"

test_sudo_with_password_and_touch() {
  enable_pam sudo
  keygate-sim set touch manual
  start alice "sudo id"
  give_password alice
  see "Command: sudo id" "$cue"
  eventually key_says blinking=yes
  never_saw "uid=0"
  keygate-sim touch
  see "uid=0" "[exit 0]"
  prints "sudo id" keygate log --system --user alice --verify --last 1
  eventually prints "user=alice service=sudo verdict=granted" journalctl --unit keygated

  keygate-sim set touch now
  start alice "sudo -i id"
  give_password alice
  see "Command: sudo -i id" "$cue" "uid=0"

  echo "The key alone is not enough."
  start alice "echo wrong | sudo -S id"
  see "[exit 1]"

  echo "Someone with no enrolled key needs the password alone."
  start bob "sudo id"
  give_password bob
  see "uid=0"
}

test_sudo_with_password_refuses_without_the_touch() {
  enable_pam sudo
  keygate-sim set touch manual
  start alice "sudo id"
  give_password alice
  eventually key_says blinking=yes
  press_ctrl_c
  see "[exit "
  never_saw "uid=0"
  never_saw "try again"
  eventually key_says blinking=no

  set_timeout 5s
  start alice "echo $password | sudo -S id"
  see "not touched in time" "[exit 1]"

  attach
  start alice "echo $password | sudo -S id"
  see "No security key is attached" "[exit 1]"
}

test_sudo_with_password_and_pin_locks_out() {
  enable_pam sudo --policy verify
  start alice "sudo id"
  give_password alice
  answer "PIN of" 0000
  see "Wrong PIN" "2 attempts left"
  give_password alice
  answer "PIN of" "$pin"
  see "uid=0"

  keygate-sim set touch decline
  start alice "sudo id"
  for _ in 1 2 3; do
    give_password alice
    answer "PIN of" "$pin"
  done
  see "Locked for" "[exit 1]"
  keygate-sim set touch now
  start alice "echo $password | sudo -S id"
  see "Locked for" "[exit 1]"
}

test_passwordless_sudo_with_a_pin() {
  enable_pam sudo --passwordless
  start alice "sudo id"
  answer "PIN of" "$pin"
  see "$cue" "uid=0"
  never_saw "password for"
  never_saw "$pin"

  echo "An empty PIN is no touch-only pass (CVE-2021-31924)."
  start alice "sudo id"
  answer "PIN of" ""
  give_password alice
  see "uid=0"
  never_saw "$cue"
}

test_sudo_gives_no_password_to_the_key() {
  enable_pam sudo --passwordless
  start alice "sudo -p 'Password: ' id"
  see "PIN, not your password"
  press_ctrl_c
  # An emulated machine can be too slow for the first of these to count as unseen.
  for _ in 1 2 3; do
    start alice "yes $password | sudo -S id"
    see "uid=0"
  done
  key_says "pin_tries=8" || key_says "pin_tries=7"
  start alice "sudo id"
  answer "PIN of" "$pin"
  see "uid=0"
}

test_passwordless_sudo_falls_back_to_the_password() {
  enable_pam sudo --passwordless --policy touch
  start alice "sudo id"
  see "$cue" "uid=0"

  keygate-sim set touch manual
  start alice "sudo id"
  eventually key_says blinking=yes
  press_ctrl_c
  see "password for alice"
  eventually key_says blinking=no
  answer "" "$password"
  see "uid=0"

  echo "After a timeout, a mistyped password does not bring the wait back."
  set_timeout 5s
  start alice "sudo id"
  see "not touched in time"
  answer "password for alice" wrong
  give_password alice
  see "uid=0"
  (($(grep -c "not touched in time" "$screen") == 1))
  eventually key_says blinking=no

  attach
  start alice "sudo id"
  see "No security key is attached"
  give_password alice
  see "uid=0"
}

test_a_lockout_survives_a_restart_until_it_is_reset() {
  local left
  enable_pam sudo --passwordless
  for left in "2 attempts left" "1 attempt left" "Locked for"; do
    start alice "sudo id"
    answer "PIN of" 0000
    see "$left"
    give_password alice
    see "uid=0"
  done

  systemctl restart keygated.service
  attach 1
  start alice "sudo id"
  see "Locked for"
  give_password alice
  see "uid=0"
  never_saw PIN
  prints "Locked for" keygate pam status

  keygate pam reset alice
  start alice "sudo id"
  answer "PIN of" "$pin"
  see "uid=0"
  never_saw "password for"
}

test_a_remote_login_never_reaches_the_key() {
  enable_pam sudo --passwordless --policy touch
  stack locker ""
  prints "result: AUTHINFO_UNAVAIL" pam-client locker alice host.example

  echo "sudo sets no PAM_RHOST, so only logind knows."
  echo "session required pam_systemd.so" >/etc/pam.d/remote
  start root "pam-client remote alice host.example setpriv --reuid alice --regid alice --init-groups sudo id"
  see "remote"
  give_password alice
  see "uid=0" "[exit 0]"
  never_saw "$cue"
}

# Only the Debian 13 guest has sudo-rs, so this runs only when it is named.
on_sudo_rs() {
  prints "126" pkexec --version
  enable_pam sudo
  start alice "sudo-rs id"
  answer Password "$password"
  see "Command: sudo-rs id" "$cue" "uid=0"
  prints "sudo-rs id" keygate log --system --user alice --verify --last 1

  enable_pam sudo --passwordless
  start alice "sudo-rs -i id"
  see "Command: sudo-rs -i id"
  answer "PIN of" "$pin"
  see "uid=0"
  attach
  start alice "sudo-rs id"
  answer Password "$password"
  see "uid=0"
}
