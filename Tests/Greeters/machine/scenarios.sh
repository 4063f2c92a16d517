#!/bin/bash
# What people do at a greeter. The key is always plugged in, and waits for its touch.
# shellcheck disable=SC2154 # The other files set the variables.

scenarios_of() {
  case $1 in
    gnome) echo lock_screen_without_a_password lock_screen_with_a_second_factor lock_screen_with_no_key ;;
    keepassxc) echo the_recipe_unlocks_a_password_manager ;;
    *)
      echo the_password_needs_no_key the_key_opens_the_keyring an_unmarked_text_is_no_pin \
        the_password_needs_no_service a_user_with_no_key_is_not_held_up a_changed_password_fails_no_login \
        a_touch_alone_leaves_the_keyring_locked a_second_factor_is_a_touch a_second_factor_needs_the_key \
        a_second_factor_spares_a_user_with_no_key a_second_factor_sends_only_the_pin \
        one_step_mends_the_keyring_after_passwd
      ;;
  esac
}

seal() { with_key keygate pam keyring --user alice <<<"$1"; }

without_a_password() {
  seal "$password"
  enable_pam --passwordless --keyring
}

log_in_with_the_password() {
  come_as alice
  enter "$password"
  is_in alice
}

# The first login with the password makes the keyrings, and GNOME's serves its own from the second.
have_keyrings() {
  [[ ! -e /root/has-keyrings ]] || return 0
  log_in_with_the_password
  eventually test -s ~alice/.local/share/keyrings/login.keyring
  if has_wallet; then eventually wallet_is_open; fi
  log_in_with_the_password
  eventually keyring_is_locked false
  printf t0ken | as_alice secret-tool store --label test name test
  touch /root/has-keyrings
}

has_wallet() { [[ $greeter == sddm ]]; }

log_in_with_the_key() {
  come_as alice
  screenshot prompt
  enter "pin:$pin"
  eventually key_says blinking=yes
  screenshot touch
  is_out alice
  pass_message
  start_clock
  touch_key
}

keyrings_are_open() {
  eventually keyring_is_locked false
  [[ $(as_alice secret-tool lookup name test) == t0ken ]]
  if has_wallet; then eventually wallet_is_open; fi
}

the_password_needs_no_key() {
  without_a_password
  log_in_with_the_password
  figure "from Enter" "$(opening alice)"
  key_has_had 0 0
  has_not_logged 'keygated.*user=alice'
}

the_key_opens_the_keyring() {
  have_keyrings
  without_a_password
  log_in_with_the_key
  is_in alice
  figure "from the touch" "$(opening alice)"
  keyrings_are_open
  key_has_had 1 1
  exits 1 grep -rF "$password" /var/lib/keygate /etc/keygate /run/keygate /var/log /home
}

an_unmarked_text_is_no_pin() {
  without_a_password
  come_as alice
  enter "$pin"
  eventually has_logged "pam_unix\($service:auth\): authentication failure"
  is_out alice
  key_has_had 0 0
}

the_password_needs_no_service() {
  without_a_password
  systemctl stop keygated.socket keygated.service
  come_as alice
  enter "$password"
  is_in alice
}

a_user_with_no_key_is_not_held_up() {
  without_a_password
  come_as bob
  enter "$password"
  is_in bob
  figure "from Enter" "$(opening bob)"
  has_not_logged 'keygated.*user=bob'
}

a_changed_password_fails_no_login() {
  without_a_password
  echo alice:another-one | chpasswd
  log_in_with_the_key
  sleep 1.5
  screenshot stale
  pass_message
  is_in alice
  has_logged 'Your password has changed'
  has_not_logged 'authentication failure'
}

# It changes the keyring's password too, so it comes last.
one_step_mends_the_keyring_after_passwd() {
  have_keyrings
  without_a_password
  log_in_with_the_key
  is_in alice
  keyrings_are_open
  printf '%s\n' "$password" battery-staple battery-staple | as_alice passwd
  log_in_with_the_key
  sleep 1.5
  pass_message
  is_in alice
  eventually keyring_is_locked true

  seal battery-staple
  log_in_with_the_key
  is_in alice
  eventually keyring_is_locked false
  [[ $(as_alice secret-tool lookup name test) == t0ken ]]
  has_not_logged 'Your password has changed'
}

a_touch_alone_leaves_the_keyring_locked() {
  have_keyrings
  seal "$password"
  enable_pam --passwordless --policy touch
  come_as alice
  screenshot prompt-touch
  enter
  pass_message
  touch_key
  is_in alice
  eventually keyring_is_locked true
  key_has_had 1 0
}

a_second_factor_is_a_touch() {
  have_keyrings
  enable_pam
  # Its socket starts it again.
  systemctl stop keygated.service
  come_as alice
  enter "$password"
  eventually key_says blinking=yes
  screenshot second-factor
  is_out alice
  pass_message
  touch_key
  is_in alice
  eventually keyring_is_locked false
  key_has_had 1 0
}

a_second_factor_needs_the_key() {
  enable_pam
  keygate-sim unplug
  come_as alice
  enter "$password"
  eventually has_logged 'keygated.*user=alice.*verdict=unavailable'
  screenshot no-key
  pass_message
  sleep 2
  is_out alice

  echo "Only the service knows who needs a key, so without it nobody is excused."
  systemctl stop keygated.socket keygated.service
  come_as alice
  enter "$password"
  eventually has_logged 'cannot reach keygated'
  pass_message
  sleep 2
  is_out alice
}

a_second_factor_spares_a_user_with_no_key() {
  enable_pam
  systemctl stop keygated.service
  come_as bob
  enter "$password"
  is_in bob
  figure "from Enter" "$(opening bob)"
  key_has_had 0 0
}

a_second_factor_sends_only_the_pin() {
  if [[ $greeter == sddm ]]; then
    sddm_is_never_asked_for_a_pin
    return
  fi
  enable_pam --policy verify
  echo "The password again, from habit, and then no yes."
  come_as alice
  enter "$password"
  pass_message
  await_prompt 2
  screenshot pin
  enter "$password"
  pass_message
  await_prompt 3
  screenshot not-a-pin
  enter "$password"
  eventually has_logged 'keygated.*verdict=denied'
  key_has_had 0 0

  come_as alice
  enter "$password"
  pass_message
  await_prompt 2
  enter "$pin"
  pass_message
  touch_key
  is_in alice
  key_has_had 1 1
}

# It gives the password to every prompt, and this one could pass for the PIN.
sddm_is_never_asked_for_a_pin() {
  prints 'takes one typed text' enable_pam --policy verify
  enable_pam
  sed -i s/policy=touch/policy=verify/ /etc/pam.d/sddm
  echo alice:1234 | chpasswd
  come_as alice
  enter 1234
  eventually has_logged 'keygated.*verdict=noAnswer'
  is_out alice
  key_has_had 0 0
}

is_locked() { loginctl show-session "$session" | grep -x "LockedHint=$1"; }

# await_gnome USER
await_gnome() {
  eventually has_logged 'GNOME Shell started'
  session=$(loginctl show-user "$1" --value --property Display)
  sleep 8
}

lock_screen() {
  loginctl lock-session "$session"
  eventually is_locked yes
  sleep 3
  forget_log
  xdo key Return
  sleep 3
}

lock_screen_without_a_password() {
  have_keyrings
  without_a_password
  log_in_with_the_key
  await_gnome alice
  keyring_is_locked false
  with_key true

  lock_screen
  screenshot prompt
  enter "$password"
  eventually is_locked no
  figure "from Enter" 'gdm-password.*state AUTHENTICATED'
  key_has_had 0 0

  echo "The key opens it, and the locker is given no password."
  lock_screen
  enter "pin:$pin"
  eventually key_says blinking=yes
  screenshot touch
  is_locked yes
  touch_key
  eventually is_locked no
  key_has_had 1 1
  has_not_logged gkr-pam

  lock_screen
  enter "$pin"
  eventually has_logged 'authentication failure'
  is_locked yes
  key_has_had 1 1
  systemctl stop keygated.socket keygated.service
  sleep 6
  enter "$password"
  eventually is_locked no
}

lock_screen_with_a_second_factor() {
  enable_pam
  come_as alice
  enter "$password"
  touch_key
  await_gnome alice
  lock_screen
  enter "$password"
  eventually key_says blinking=yes
  screenshot second-factor
  is_locked yes
  touch_key
  eventually is_locked no
  key_has_had 2 0
}

lock_screen_with_no_key() {
  come_as bob
  enter "$password"
  await_gnome bob
  for mode in --passwordless --policy=touch; do
    enable_pam $mode
    lock_screen
    enter "$password"
    eventually is_locked no
    key_has_had 0 0
  done
}
