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
  answer "two touches. [Y/n]" ""
  answer "with sudo? [Y/n]" ""
  give_password bob
  see "log in again"

  start bob "keygate setup"
  answer "two touches. [Y/n]" ""
  answer "secrets? [Y/n]" n
  answer "first. [y/N]" ""
  answer "with sudo? [Y/n]" ""
  give_password bob
  answer "two touches. [Y/n]" ""
  answer "first. [y/N]" ""
  answer "still works. [Y/n]" ""
  answer "PIN for" "$pin"
  answer "failing? [Y/n]" n
  answer "minutes? [y/N]" ""
  answer "touch. [y/N]" ""
  answer "out? [y/N]" ""
  see "No faults" "[exit 0]"

  start bob "sudo id"
  answer "PIN of" "$pin"
  see "uid=0"
  never_saw "password for"
  gpasswd --delete bob keygate
}
