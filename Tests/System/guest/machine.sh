#!/bin/bash
# The machine that every scenario starts from.
#
#   alice   in groups sudo and keygate; key 1 is enrolled for PAM and plugged in
#   bob     in group sudo; nothing enrolled
#   carol   key 2 is enrolled for PAM, and unplugged

pin=4711
password=correct-horse
store=/var/lib/keygate

count_is() {
  local nodes=(/dev/hidraw*)
  [[ -e ${nodes[0]} ]] || nodes=()
  ((${#nodes[@]} == $1))
}

# attach [KEY...]: leaves just these keys plugged in, once udev has dealt with them.
attach() {
  local key
  keygate-sim unplug
  eventually count_is 0
  for key; do keygate-sim plug "$key"; done
  eventually count_is $#
  udevadm settle --timeout 180
}

key_says() { [[ $(keygate-sim status 1) == *"$1"* ]]; }

# Scenarios start with long limits, so that nothing ends by itself on a slow machine.
set_timeout() {
  mkdir -p /etc/keygate
  printf 'timeout = %s\nlockout = 1h\n' "$1" >/etc/keygate/config
}

# stack NAME OPTIONS: a service whose result is the module's, even with pam_permit behind it.
stack() {
  printf 'auth required pam_keygate.so %s\nauth required pam_permit.so\n' "$2" >"/etc/pam.d/$1"
}

give_password() { answer "password for $1" "$password"; }

# enable_pam SERVICE [OPTION...]: as alice would through sudo.
enable_pam() {
  start root "SUDO_USER=alice keygate pam enable $*"
  if [[ $* == *verify* || $* == *--passwordless* && $* != *touch* ]]; then answer "PIN for" "$pin"; fi
  see "[exit 0]"
}

set_up_machine() {
  local user
  cp -a /etc/pam.d /root/pam.d
  cp -n /mnt/lib/* /usr/lib/x86_64-linux-gnu/
  dpkg --install /mnt/keygate.deb
  diff -r /root/pam.d /etc/pam.d

  useradd --create-home --groups sudo,keygate alice
  useradd --create-home --groups sudo bob
  useradd --create-home carol
  # A cheap hash: the default takes seconds under emulation.
  for user in alice bob; do echo "$user:$password"; done | chpasswd --crypt-method SHA256
  echo 'Defaults timestamp_timeout=0, !lecture, !fqdn' >/etc/sudoers.d/tests

  systemd-run --quiet --unit keygate-sim /mnt/bin/keygate-sim --uhid --keys 2 --pin "$pin" \
    --unplugged --socket "$KEYGATE_SIM"
  eventually keygate-sim status
  set_timeout 5m
  attach 2
  start root "keygate enroll --system --user carol --name green"
  see "[exit 0]"
  attach 1
  start alice "sudo keygate enroll --system --name blue"
  give_password alice
  see "[exit 0]"
  cp -a "$store" /root/store
  cp -a /etc/keygate /root/settings
}

restore_machine() {
  # By pattern, since the release that an upgrade starts from has no rule service.
  systemctl stop 'keygated.servic[e]' 'keygate-rulesd.servic[e]'
  systemctl start keygated.socket
  rm -rf /etc/pam.d "$store" /home/*/.local /etc/keygate
  cp -a /root/settings /etc/keygate
  cp -a /root/pam.d /etc/pam.d
  cp -a /root/store "$store"
  set_timeout 5m
  keygate-sim set touch now
  attach 1
}
