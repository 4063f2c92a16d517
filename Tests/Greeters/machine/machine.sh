#!/bin/bash
# The machine that every scenario starts from, with each package's own PAM files and units.
#
#   alice   her key is enrolled for PAM and plugged in; her keyring holds one secret
#   bob     nothing enrolled

pin=4711
password=correct-horse
# shellcheck disable=SC2034 # terminal.sh uses it
patience=90
export KEYGATE_SIM=/run/keys/socket KEYGATE_ASKPASS=/run/keys/askpass

key_says() { [[ $(keygate-sim status) == *"$1"* ]]; }

key_count() { keygate-sim status | grep -o " $1=[0-9]*" | cut -d= -f2; }

# with_key COMMAND...: it sees the virtual key, which is touched at once.
with_key() {
  local status=0
  keygate-sim set touch now
  # shellcheck disable=SC2046 # Each line is one word.
  env $(</run/keys/environment) "$@" || status=$?
  keygate-sim set touch manual
  touches_before=$(key_count touches)
  pins_before=$(key_count pins)
  return $status
}

# key_has_had TOUCHES PINS: since the last `with_key`.
key_has_had() {
  keygate-sim status
  (($(key_count touches) == touches_before + $1 && $(key_count pins) == pins_before + $2))
}

touch_key() {
  eventually key_says blinking=yes
  keygate-sim touch
}

# shellcheck disable=SC2154 # greeters.sh sets it
enable_pam() { with_key keygate pam enable "$service" --user alice "$@"; }

# There is no /dev/uhid here, so keygated's own unit gets umockdev's view of the key.
plug_in_key() {
  mkdir /run/keys /run/systemd/system/keygated.service.d
  printf '#!/bin/sh\necho %s\n' "$pin" >"$KEYGATE_ASKPASS"
  chmod +x "$KEYGATE_ASKPASS"
  systemd-run --quiet --unit keygate-sim --setenv TMPDIR=/run/keys /mnt/bin/keygate-sim --pin "$pin" \
    --socket "$KEYGATE_SIM" -- \
    sh -c 'env | grep -E "^(LD_PRELOAD|UMOCKDEV_DIR)=" >/run/keys/environment; exec sleep infinity'
  eventually test -s /run/keys/environment
  printf '%s\n' '[Service]' EnvironmentFile=/run/keys/environment ReadWritePaths=/run/keys \
    DevicePolicy=auto DeviceAllow= >/run/systemd/system/keygated.service.d/virtual-key.conf
  systemctl daemon-reload
}

set_up_machine() {
  local user
  echo '127.0.0.1 localhost greeters' >/etc/hosts
  cp -n /mnt/lib/* /usr/lib/x86_64-linux-gnu/
  dpkg --install /mnt/keygate.deb
  for user in alice bob; do
    useradd --create-home --shell /bin/bash "$user"
    echo "$user:$password" | chpasswd
  done
  plug_in_key
  with_key keygate enroll --system --user alice --name blue
  install_greeter
  cp -a /etc/pam.d /etc/shadow /var/lib/keygate /root/
}

restore_machine() {
  stop_greeter
  systemctl stop --quiet --no-warn keygated.service
  systemctl start keygated.socket
  rm -rf /etc/pam.d /var/lib/keygate
  cp -a /root/pam.d /root/shadow /etc/
  cp -a /root/keygate /var/lib/
  keygate-sim plug
}

# Only what has happened since the last `forget_log` counts.
forget_log() { log_start=$(journalctl --quiet --lines 0 --show-cursor | sed -n 's/^-- cursor: //p'); }

log() { journalctl --quiet --after-cursor "$log_start" --output short-unix; }

# has_logged PATTERN [TIMES]
has_logged() { (($(log | grep -acE -- "$1" || true) >= ${2:-1})); }

has_not_logged() { ! has_logged "$1"; }

start_clock() { moment=$EPOCHREALTIME; }

# figure TEXT PATTERN: reports the time from `start_clock` until the pattern was logged.
figure() {
  log | grep -aE -m 1 -- "$2" | awk -v text="$1" -v start="$moment" \
    '{ printf ", %s: %d ms", text, ($1 - start) * 1000 }' >>/run/figures
}

as_alice() {
  as alice XDG_RUNTIME_DIR="/run/user/$(id -u alice)" \
    DBUS_SESSION_BUS_ADDRESS="unix:path=/run/user/$(id -u alice)/bus" "$@"
}

keyring_is_locked() {
  as_alice busctl --user get-property org.freedesktop.secrets /org/freedesktop/secrets/collection/login \
    org.freedesktop.Secret.Collection Locked | grep -x "b $1"
}

wallet_is_open() {
  as_alice busctl --user --auto-start=no call org.kde.kwalletd6 /modules/kwalletd6 org.kde.KWallet \
    isOpen s kdewallet | grep -x 'b true'
}
