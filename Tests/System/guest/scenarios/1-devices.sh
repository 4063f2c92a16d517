#!/bin/bash

test_udev_admits_the_group_and_explains_to_others() {
  as alice keygate enroll
  as alice keygate unlock
  cp -r /home/alice/.local /home/bob/
  chown -R bob: /home/bob/.local
  exits 4 as bob keygate unlock
  prints "usermod -aG keygate" as bob keygate unlock
}

test_a_hotplug_is_noticed() {
  as alice keygate enroll
  attach
  start alice "keygate unlock --timeout 5m"
  see "Plug in"
  keygate-sim plug 1
  see "[exit 0]"
}
