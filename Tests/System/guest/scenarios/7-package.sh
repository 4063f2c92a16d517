#!/bin/bash
# shellcheck disable=SC2154 # machine.sh sets the variables

test_upgrade_keeps_everything_and_removal_keeps_the_data() {
  as alice keygate enroll
  enable_pam sudo
  dpkg --install /mnt/next.deb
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
  exits 3 systemctl is-active keygated.socket
  test ! -e /usr/bin/keygate
  test -s "$store/$(id -u alice).keys.json"
  test -s /home/alice/.local/share/keygate/keys.json
}
