#!/bin/bash
# shellcheck disable=SC2154 # machine.sh sets the variables

# The guest is its own server: alice is at the laptop, and logs in as bob, who cannot open the key.
test_a_forwarded_key_passes_sudo_through_the_services_sandbox() {
  # shellcheck disable=SC2016 # the user's shell expands it
  as alice sh -c 'ssh-keygen -q -t ed25519 -N "" -f $HOME/login'
  install -D -m 600 -o bob /home/alice/login.pub /home/bob/.ssh/authorized_keys
  start alice "keygate ssh -t -i /home/alice/login -oStrictHostKeyChecking=accept-new bob@localhost '
    sudo keygate enroll --system --remote && sudo keygate pam enable sudo --remote --passwordless &&
    sudo -i id && SSH_AUTH_SOCK= sudo id'"
  give_password bob
  see "Enrol your key on localhost" Enrolled
  give_password bob
  answer "PIN for" "$pin"
  see "Enabled KeyGate" "Claimed command: sudo -i id"
  answer "PIN for" "$pin"
  see uid=0 "No security key is forwarded"
  give_password bob
  see uid=0 "[exit 0]"
  prints "0 not" keygate log --system --user bob --verify
  prints "0 not" as alice keygate log --verify

  echo "At the machine itself, the same line asks the attached key."
  start alice "sudo id"
  answer "PIN of" "$pin"
  see uid=0
  enable_pam sudo --dry-run
  prints "turns --remote off" cat "$screen"
}
