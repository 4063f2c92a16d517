# shellcheck shell=bash
# Runs one real locker on a display with no screen, and types at it. Source it.

desk=$(mktemp -d)
log=$desk/locker.log
started=()
refusals=0
export XDG_RUNTIME_DIR=$desk HOME=$desk
# The virtual key is for keygated alone.
unset LD_PRELOAD

leave_desk() {
  local status=$?
  if [ $status != 0 ]; then tail -n 20 "$desk"/*.log >&2; fi
  kill "${started[@]}" 2>/dev/null || true
  rm -rf "$desk" 2>/dev/null || true
  exit $status
}
trap leave_desk EXIT

# eventually COMMAND...: fails after 45 seconds.
eventually() {
  local deadline=$((SECONDS + 45))
  until "$@"; do
    if [ $SECONDS -ge $deadline ]; then
      echo "never happened: $*" >&2
      return 1
    fi
    sleep 0.02
  done
}

start_x() {
  Xvfb -displayfd 3 -screen 0 1024x768x24 -nolisten tcp -noreset 3>"$desk/display" \
    >"$desk/x.log" 2>&1 &
  started+=($!)
  eventually test -s "$desk/display"
  DISPLAY=:$(cat "$desk/display")
  export DISPLAY
}

start_wayland() {
  # sway refuses to run as root, which the Swift tests are in their namespace.
  local as=()
  if [ "$(id -u)" = 0 ]; then as=(unshare --map-user=1000 --map-group=1000); fi
  printf '%s\n' 'xwayland disable' 'swaybg_command -' 'output * mode 1024x768' >"$desk/sway.conf"
  WLR_BACKENDS=headless WLR_RENDERER=pixman WLR_LIBINPUT_NO_DEVICES=1 \
    "${as[@]}" sway --config "$desk/sway.conf" >"$desk/sway.log" 2>&1 &
  started+=($!)
  export WAYLAND_DISPLAY=wayland-1
  eventually test -S "$desk/$WAYLAND_DISPLAY"
  use_keyboard
}

# Each wtype is a keyboard, and must stay: swaylock aborts when one goes and another comes.
use_keyboard() {
  wtype "$@" -s 600000 &
  started+=($!)
}

run_locker() {
  "$@" >"$log" 2>&1 &
  locker_id=$!
  started+=("$locker_id")
}

has_logged() { [ "$(grep -ac -- "$1" "$log")" -ge "${2:-1}" ]; }

# Returns once the locker takes input.
start_locker() {
  locker=$1
  : >"$log"
  unset DISPLAY WAYLAND_DISPLAY
  "start_$locker"
}

start_swaylock() {
  refusal='pam_authenticate failed'
  start_wayland
  WAYLAND_DEBUG=client run_locker swaylock --color 334455
  eventually has_logged 'wl_keyboard.*enter'
}

start_hyprlock() {
  refusal='auth: .* failed for hyprlock'
  start_wayland
  cat >"$desk/hyprlock.conf" <<'CONFIG'
animations {
  enabled = false
}
background {
  color = rgb(334455)
}
input-field {
  size = 600, 60
  fade_on_empty = false
  placeholder_text = $PAMPROMPT
}
CONFIG
  WAYLAND_DEBUG=client LIBGL_ALWAYS_SOFTWARE=1 \
    run_locker stdbuf -oL hyprlock --config "$desk/hyprlock.conf"
  eventually has_logged 'wl_keyboard.*enter'
  sleep 3
}

start_i3lock() {
  refusal='Authentication failure'
  start_x
  # i3lock closes this descriptor once the screen is locked.
  mkfifo "$desk/locked"
  XSS_SLEEP_LOCK_FD=3 i3lock --nofork --debug --color 334455 3>"$desk/locked" >"$log" 2>&1 &
  locker_id=$!
  started+=("$locker_id")
  cat "$desk/locked"
}

start_xsecurelock() {
  start_x
  # It asks again with no word in its log, so a tap on its helper's output shows each prompt.
  local helper
  helper=$(find /usr/libexec/xsecurelock /usr/lib/xsecurelock -name authproto_pam 2>/dev/null || true)
  printf '#!/bin/bash\nset -o pipefail\n%s | tee -a %s\n' "$helper" "$log" >"$desk/authproto_tap"
  chmod +x "$desk/authproto_tap"
  XSECURELOCK_PAM_SERVICE=xsecurelock XSECURELOCK_AUTHPROTO=$desk/authproto_tap \
    xsecurelock -- touch "$desk/locked" >>"$log" 2>&1 &
  locker_id=$!
  started+=("$locker_id")
  eventually test -e "$desk/locked"
  xdotool key Shift_L
  refusal='^Password'
  refusals=1
  eventually has_logged "$refusal"
}

start_xscreensaver() {
  refusal='authentication failed'
  # It reads the state of Shift late.
  keystroke=200
  start_x
  printf 'mode: blank\nfade: False\nunfade: False\nsplash: False\n' >"$desk/.xscreensaver"
  run_locker xscreensaver --no-splash --verbose
  eventually xscreensaver-command --lock >/dev/null 2>&1
  eventually has_logged 'locking'
  sleep 2
  xdotool key Shift_L
  eventually has_logged 'pam_conversation (ECHO_OFF'
  sleep 1
}

start_plasma() {
  refusal='Failure from interactive'
  start_x
  dbus-daemon --session --nofork --address="unix:path=$desk/bus" >"$desk/bus.log" 2>&1 &
  started+=($!)
  eventually test -S "$desk/bus"
  DBUS_SESSION_BUS_ADDRESS=unix:path=$desk/bus QT_QUICK_BACKEND=software QT_QPA_PLATFORM=xcb \
    QT_FORCE_STDERR_LOGGING=1 QT_LOGGING_RULES='kscreenlocker_greet.debug=true' \
    run_locker "$(find /usr/lib /usr/libexec -name kscreenlocker_greet)" --testing
  eventually wake_plasma
  xdotool search --onlyvisible --class kscreenlocker windowfocus
  sleep 2
}

wake_plasma() {
  xdotool mousemove $((RANDOM % 200 + 20)) 100
  has_logged 'Secret prompt from interactive'
}

# type_text TEXT [KEY]: on Wayland, it returns before the typing ends.
type_text() {
  if [ -n "${WAYLAND_DISPLAY-}" ]; then
    use_keyboard -d 20 ${1:+"$1"} ${2:+-k "$2"}
    return
  fi
  if [ -n "$1" ]; then xdotool type --delay "${keystroke:-20}" "$1"; fi
  if [ $# = 2 ]; then xdotool key "$2"; fi
}

enter() { type_text "${1-}" Return; }

await_refusal() {
  refusals=$((refusals + 1))
  eventually has_logged "$refusal" $refusals
  # The log is a moment ahead of the locker's field.
  sleep 0.5
}

has_ended() { ! kill -0 "$locker_id" 2>/dev/null; }

# A locker that crashes ends too, so only status 0 counts. Two lockers say when they open.
await_opening() {
  case $locker in
    xscreensaver) eventually has_logged 'unblanking' ;;
    plasma) eventually has_logged '^Unlocked' ;;
    *) await_end ;;
  esac
}

await_end() {
  eventually has_ended
  wait "$locker_id"
}
