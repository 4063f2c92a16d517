#!/bin/bash
# shellcheck disable=SC2154 # machine.sh sets the variables

# The strictest stack to fail closed in: nouserok, with pam_permit next.
lenient_stack_gives() { prints "result: $1" as alice pam-client locker alice; }

test_a_service_that_is_down_never_yields_success() {
  stack locker nouserok
  lenient_stack_gives SUCCESS

  keygate-sim set touch manual
  start alice "pam-client locker alice"
  eventually key_says blinking=yes
  systemctl kill --signal KILL keygated.service
  see "result: SYSTEM_ERR"

  keygate-sim set touch now
  attach 1
  lenient_stack_gives SUCCESS

  stack locker "nouserok timeout=1"
  systemctl start keygated.service
  systemctl kill --signal STOP keygated.service
  lenient_stack_gives SYSTEM_ERR

  systemctl stop keygated.socket keygated.service
  lenient_stack_gives SYSTEM_ERR
  prints "systemctl enable --now keygated.socket" keygate doctor
}

test_a_damaged_store_never_yields_success() {
  local keys state damage
  stack locker nouserok
  keys=$store/$(id -u alice).keys.json
  state=$store/$(id -u alice).state.json
  for damage in \
    ": >$keys" \
    "truncate -s 100 $keys" \
    "truncate -s 1G $keys" \
    "chown alice $keys" \
    "chmod 666 $keys" \
    "chmod 000 $keys" \
    "mv $keys $keys.real && ln -s $keys.real $keys" \
    "rm $keys && mkfifo $keys" \
    "cp $store/$(id -u carol).keys.json $keys" \
    "echo junk >$state" \
    "chmod 777 $store" \
    "chmod 777 /var/lib"; do
    echo "$damage"
    sh -c "$damage"
    lenient_stack_gives AUTHINFO_UNAVAIL
    chmod 755 /var/lib
    rm "$store"/*
    cp -a /root/store/. "$store"
  done
  lenient_stack_gives SUCCESS

  systemctl stop keygated.service
  rm -r "$store"
  lenient_stack_gives AUTHINFO_UNAVAIL
}
