#!/bin/bash

test_udev_admits_the_group_and_explains_to_others() {
  as alice keygate enroll
  as alice keygate unlock
  cp -r /home/alice/.local /home/bob/
  chown -R bob: /home/bob/.local
  exits 4 as bob keygate unlock
  prints "usermod -aG keygate" as bob keygate unlock
}

# has_udev_events PID BYTES: the process listens to udev, with at least that much unread.
has_udev_events() {
  awk -v pid="$1" -v bytes="$2" \
    '$2 == 15 && $3 == pid && $5 >= bytes { found = 1 } END { exit !found }' /proc/net/netlink
}

test_a_hotplug_is_noticed() {
  local waiting
  as alice keygate enroll
  attach
  start alice "keygate unlock --timeout 5m"
  see "Plug in"
  waiting=$(pgrep --exact keygate)
  eventually has_udev_events "$waiting" 0
  # The rescan would find the key too, so stop KeyGate to see udev's event reach it.
  kill -STOP "$waiting"
  keygate-sim plug 1
  eventually has_udev_events "$waiting" 1
  kill -CONT "$waiting"
  see "[exit 0]"
}

test_the_package_makes_working_wrappers() {
  as alice keygate enroll
  as alice keygate wrap id --match=-un
  prints "Touch your security key" as alice /home/alice/.local/share/keygate/bin/id -n -u
  attach
  exits 125 as alice /home/alice/.local/share/keygate/bin/id -nu
  prints "uid=" as alice /home/alice/.local/share/keygate/bin/id
}
