#!/bin/bash
# The agent under the real logind, and `keygate setup` with the real sudo.
# shellcheck disable=SC2154 # machine.sh sets the variables.

no_agent() { ! pgrep -x keygate-agent >/dev/null; }

# log_in COMMAND: as alice, in a session at the machine's own seat.
log_in() {
  echo "session required pam_systemd.so" >/etc/pam.d/desk
  echo "$1" >/tmp/session
  start root "XDG_SEAT=seat0 XDG_VTNR=3 pam-client desk alice localhost \
    setpriv --reuid alice --regid alice --init-groups \
    env HOME=/home/alice XDG_RUNTIME_DIR=/run/user/$(id -u alice) sh /tmp/session"
}

test_locking_the_screen_ends_a_lease() {
  as alice sh -ec 'keygate enroll; keygate secret init --policy touch; printf hidden | keygate secret set A'
  log_in 'keygate unlock --for 1h --secret A; echo leased; keygate secret get A
    printf "go on? "; read -r _; keygate secret get A'
  see "Leased: A" leased hidden
  eventually prints KeyGate systemd-inhibit --list
  echo "Her other programs cannot read the agent."
  prints "Permission denied" as alice cat "/proc/$(pgrep -x keygate-agent)/environ"
  loginctl lock-sessions
  eventually no_agent
  answer "go on?" ""
  see "Touch your security key" hidden "[exit 0]"
}

test_pulling_the_key_locks_and_logout_ends_the_agent() {
  as alice sh -ec 'keygate enroll; mkdir -p ~/.config/keygate; echo lock-on-removal=yes >~/.config/keygate/config'
  log_in 'until keygate status | grep "locks the screen"; do sleep 1; done; printf "go on? "; read -r _'
  see "locks the screen"
  dbus-monitor --system interface=org.freedesktop.login1.Session >/tmp/signals &
  eventually grep -q NameLost /tmp/signals
  attach
  eventually grep -q 'member=Lock' /tmp/signals
  kill $!
  pgrep -x keygate-agent
  answer "go on?" ""
  eventually no_agent
  rm -r /home/alice/.config
}

test_setup_mends_permissions_and_enables_sudo() {
  start bob "keygate setup"
  answer "another machine? [y/N]" ""
  answer "with sudo? [Y/n]" ""
  give_password bob
  see "log in again"

  start bob "keygate setup"
  answer "another machine? [y/N]" ""
  answer "colour [main]:" ""
  answer "from the screen:" n
  answer "still works. [Y/n]" ""
  # Here sudo remembers no password. It lists the keys, enrols, lists again, and turns the key on.
  for _ in 1 2 3 4; do give_password bob; done
  answer "PIN for" "$pin"
  answer "a spare? [y/N]" ""
  answer "ask? [1]" 3
  see "No faults" "[exit 0]"

  start bob "sudo id"
  answer "PIN of" "$pin"
  see "uid=0"
  never_saw "password for"
  gpasswd --delete bob keygate
  rm -r /home/bob/.config
}

test_a_spare_gets_sudo_and_a_lost_key_loses_it() {
  as alice keygate enroll --name blue
  enable_pam sudo --passwordless --policy touch
  start alice "keygate enroll --everywhere --name red"
  see "for sudo, lockers and rules" "already enrolled"
  attach 2
  see 'Enrolled "red" for alice' 'Enrolled "red" with' "[exit 0]"

  start alice "keygate lost"
  see '"red" is here' '"blue" ('
  answer "lost? [y/n]" y
  see 'Took "blue" out of sudo' 'Took "blue" out of commands' "[exit 0]"
  never_saw "password for"

  attach 1
  start alice "sudo id"
  see "password for"
}
