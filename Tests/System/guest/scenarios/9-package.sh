#!/bin/bash
# shellcheck disable=SC2154 # machine.sh sets the variables

test_upgrade_keeps_everything_and_removal_keeps_the_data() {
  as alice keygate enroll
  enable_pam sudo
  echo "A rule's command runs on through the upgrade."
  echo "callers = alice
    account = bob
    run = /bin/sh -c 'echo started; until [ -e /run/upgraded ]; do sleep 1; done'" \
    >/etc/keygate/rules/wait
  start alice "keygate run wait"
  see started
  dpkg --install /mnt/next.deb
  touch /run/upgraded
  see "[exit 0]"
  start alice "sudo id"
  give_password alice
  see "Touch your security key" "uid=0"

  echo "A line written by hand stops the removal, which would leave it denying everyone."
  stack locker ""
  exits 1 dpkg --remove keygate
  prints "result: SUCCESS" pam-client locker alice
  rm /etc/pam.d/locker

  dpkg --remove keygate
  pam_is_as_installed
  start alice "sudo id"
  give_password alice
  see "uid=0"

  dpkg --purge keygate
  exits 3 systemctl is-active keygated.socket keygate-rulesd.socket keygate-rulesd.service
  test -s /etc/keygate/rules/wait
  test ! -e /usr/bin/keygate
  test -s "$store/$(id -u alice).keys.json"
  test -s /home/alice/.local/share/keygate/keys.json
}
