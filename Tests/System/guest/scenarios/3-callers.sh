#!/bin/bash
# shellcheck disable=SC2154 # machine.sh sets the variables

# alice runs `pkexec id`, with an agent on her terminal.
start_pkexec() {
  # With one administrator, the agent does not ask which.
  echo 'polkit.addAdminRule(function() { return ["unix-user:alice"]; });' \
    >/etc/polkit-1/rules.d/10-alice.rules
  systemctl restart polkit.service
  # The agent closes the descriptor once it is registered.
  # shellcheck disable=SC2016 # the user's shell expands it
  start alice 'ready=$(mktemp -u); mkfifo $ready
    pkttyagent --process $$ --notify-fd 3 3>$ready & cat $ready; pkexec id'
}

test_pkexec() {
  enable_pam polkit-1 --passwordless --policy touch
  start_pkexec
  see "Touch your security key" "uid=0" "[exit 0]"

  echo "With no other agent, pkexec starts the helper itself, so the command is known."
  start alice "pkexec id -u"
  see "Command: pkexec id -u" "Touch your security key" "[exit "
  prints "pkexec id -u" keygate log --system --user alice --verify --last 1
}

test_a_locker_authenticates_only_its_own_user() {
  stack locker ""
  attach 1 2
  echo "carol cannot open the key herself."
  prints "result: SUCCESS" as carol pam-client locker carol
  prints "result: PERM_DENIED" as carol pam-client locker alice
  prints "result: USER_UNKNOWN" as bob pam-client locker bob
  attach 1
  prints "result: AUTHINFO_UNAVAIL" as carol pam-client locker carol
}

test_a_caller_sandboxed_like_polkit_127_can_use_the_key() {
  stack locker ""
  prints "result: SUCCESS" systemd-run --quiet --pipe -p PrivateDevices=yes -p ProtectSystem=strict \
    -p NoNewPrivileges=yes -p RestrictAddressFamilies=AF_UNIX /mnt/bin/pam-client locker alice
}

test_a_stalled_request_blocks_only_its_own_user() {
  stack locker policy=verify
  stack other-locker ""
  attach 1 2
  start alice "pam-client locker alice"
  see PIN
  prints "result: SUCCESS" as carol pam-client other-locker carol
  echo "A second request is refused, not queued for the next touch (CVE-2024-37408)."
  prints "Another request" as alice pam-client other-locker alice
  answer "" "$pin"
  see "result: SUCCESS"
}

test_a_users_own_files_grant_nothing() {
  stack locker ""
  usermod -aG keygate bob
  as bob keygate enroll
  as bob keygate unlock
  gpasswd -d bob keygate
  prints "result: USER_UNKNOWN" as bob env XDG_DATA_HOME=/home/bob/.local/share pam-client locker bob
  exits 2 as bob ls "$store"
  prints "Only root" as alice keygate enroll --system
}

test_keys_move_over_from_pam_u2f() {
  stack locker ""
  pamu2fcfg -u bob >/etc/u2f_keys
  prints "cannot open secrets" keygate import-u2f /etc/u2f_keys --system --user bob
  prints "result: SUCCESS" as bob pam-client locker bob
}
