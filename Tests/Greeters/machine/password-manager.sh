#!/bin/bash
# The manual's recipe for a password manager: KeePassXC, in a session with a polkit dialog.
# shellcheck disable=SC2154 # The other files set the variables.

has_window() { xdo search --onlyvisible --name "$1" >/dev/null; }

the_recipe_unlocks_a_password_manager() {
  local recipe
  recipe=$(grep '^sudo keygate pam enable polkit-1' /mnt/recipes.md)
  with_key SUDO_USER=alice sh -ec "${recipe#sudo }"
  printf 'master\nmaster\n' | as alice keepassxc-cli db-create --set-password --decryption-time 100 ~alice/safe.kdbx
  sed -i "s|^Exec=.*|Exec=/mnt/bin/desktop|" /usr/share/xsessions/test.desktop
  log_in_with_the_password

  eventually has_window 'safe.kdbx \[Locked\]'
  sleep 3
  enter master
  eventually has_window '^(safe.kdbx|Passwords) - KeePassXC'
  xdo key ctrl+l
  eventually has_window '\[Locked\]'
  screenshot locked
  enter
  eventually has_window Authenticate
  sleep 2
  screenshot pin
  enter "$pin"
  eventually key_says blinking=yes
  screenshot touch
  has_window '\[Locked\]'
  touch_key
  eventually has_window '^(safe.kdbx|Passwords) - KeePassXC'
  screenshot open
  key_has_had 1 1
}
