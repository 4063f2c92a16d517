#!/bin/bash
# Starts each greeter on a display with no screen, and types at it as a person would.
# shellcheck disable=SC2154 # run and machine.sh set the variables

# The PAM service, and the unit that runs the greeter.
case $greeter in
  login) service=login unit=console ;;
  lightdm | keepassxc) service=lightdm unit=lightdm ;;
  gdm | gnome) service=gdm-password unit=gdm ;;
  gtkgreet | tuigreet) service=greetd unit=greetd ;;
  sddm) service=sddm unit=sddm ;;
esac

install_greeter() {
  ln -sf /mnt/bin/Xorg /usr/bin/Xorg
  ln -sf /mnt/bin/Xorg /usr/bin/X
  mkdir -p /usr/share/xsessions
  if [[ $greeter != gnome ]]; then
    mkdir -p /usr/share/wayland-sessions
    find /usr/share/xsessions /usr/share/wayland-sessions -name '*.desktop' -delete
    printf '%s\n' '[Desktop Entry]' Name=Test Exec=/mnt/bin/session Type=Application \
      >/usr/share/xsessions/test.desktop
  fi
  "install_$unit"
  systemctl daemon-reload
}

# Debian's `login` calls no keyring. These are the lines that the manual gives.
install_console() {
  printf '%s\n' 'auth optional pam_gnome_keyring.so' 'session optional pam_gnome_keyring.so auto_start' \
    >>/etc/pam.d/login
  printf '%s\n' '[Service]' Environment=DISPLAY=:0 StandardOutput=journal \
    'ExecStart=xterm -fa Mono -geometry 110x30 -e /mnt/bin/console' >/etc/systemd/system/console.service
}

install_lightdm() {
  printf '%s\n' '[LightDM]' logind-check-graphical=false '[Seat:*]' user-session=test \
    session-wrapper=env >/etc/lightdm/lightdm.conf
  # It names a virtual terminal even where there is none, and logind then refuses the session.
  echo XDG_VTNR=0 >>/etc/environment
  mkdir -p /etc/systemd/system/lightdm.service.d
  printf '%s\n' '[Service]' ExecStart= 'ExecStart=/usr/sbin/lightdm --debug' \
    >/etc/systemd/system/lightdm.service.d/debug.conf
}

install_greetd() {
  local command='env WLR_BACKENDS=x11 WLR_RENDERER=pixman cage -d -- gtkgreet --command /mnt/bin/session'
  if [[ $greeter == tuigreet ]]; then
    command='xterm -fa Mono -geometry 110x40 -e tuigreet --cmd /mnt/bin/session'
  fi
  printf '%s\n' '[terminal]' 'vt = "none"' '[default_session]' 'user = "_greetd"' \
    "command = \"env DISPLAY=:0 LANG=C.UTF-8 $command\"" >/etc/greetd/config.toml
}

install_sddm() {
  show_logind_a_screen
  printf '%s\n' '[General]' DisplayServer=x11 InputMethod= GreeterEnvironment=QT_QUICK_BACKEND=software \
    '[Theme]' Current=debian-maui '[Users]' RememberLastUser=false >/etc/sddm.conf
}

install_gdm() {
  show_logind_a_screen
  printf '%s\n' '[daemon]' WaylandEnable=false '[debug]' Enable=true >/etc/gdm3/daemon.conf
  printf '%s\n' '[org/gnome/login-screen]' disable-user-list=true >/etc/gdm3/greeter.dconf-defaults
}

# SDDM and GDM wait for a seat that can draw, which logind tells by a device's tag.
show_logind_a_screen() {
  mkdir -p /run/udev/data /run/udev/tags/master-of-seat /etc/systemd/system/systemd-logind.service.d
  printf '%s\n' I:1 G:seat G:master-of-seat Q:seat Q:master-of-seat V:1 >/run/udev/data/c1:3
  touch /run/udev/tags/master-of-seat/c1:3
  systemctl restart systemd-logind
  loginctl show-seat seat0 | grep -x CanGraphical=yes
}

stop_greeter() {
  systemctl stop "$unit"
  eventually end_sessions
  rm -f /tmp/.X*-lock /tmp/.X11-unix/*
  : >/run/console.log
  systemctl reset-failed
}

# It succeeds once nothing is left. A session that is just starting outlives the first try.
end_sessions() {
  local user
  for user in $(loginctl list-users --no-legend | awk '{ print $2 }'); do
    loginctl terminate-user "$user" 2>/dev/null || true
  done
  ! pkill Xvfb && ! pkill -KILL -u alice,bob && [[ ! $(loginctl list-users --no-legend) ]]
}

# The newest display. GDM starts one for each session, and cage one that shows nothing.
display() {
  local name='*'
  if [[ $unit == greetd ]]; then name=X0; fi
  find /tmp/.X11-unix -type s -name "$name" -printf '%T@ :%f\n' | sort -n | sed -n '$s/.*:X/:/p'
}

has_display() { [[ $(display) ]]; }

xdo() { DISPLAY=$(display) xdotool "$@"; }

screenshot() {
  # Greeters fade their messages in.
  sleep 0.7
  xwd -display "$(display)" -root -silent -out "/output/$greeter-$1.xwd"
}

# enter [TEXT]: the clock starts at Enter.
enter() {
  if [[ ${1-} ]]; then xdo type --delay 30 -- "$1"; fi
  # A greeter that draws in software is some time behind the keys.
  sleep 0.5
  start_clock
  xdo key Return
}

# come_as USER: returns when the greeter waits for that user's password.
come_as() {
  stop_greeter
  forget_log
  if [[ $unit == console || $unit == greetd ]]; then
    systemd-run --quiet --collect /mnt/bin/Xorg :0
    eventually has_display
  fi
  systemctl start "$unit"
  eventually has_display
  await_greeter
  xdo mousemove 300 200
  name_user "$1"
}

await_greeter() {
  case $unit in
    console) eventually console_shows 'login: ' ;;
    lightdm) eventually has_logged 'Prompt greeter with' && sleep 1 ;;
    sddm) eventually has_logged 'Message received from daemon: HostName' && sleep 2 ;;
    gdm) eventually has_logged 'Registering session with GDM' && sleep 3 ;;
    *) sleep 3 ;;
  esac
}

name_user() {
  if [[ $greeter == sddm ]]; then
    # Its theme has a card for each user.
    if [[ $1 == bob ]]; then xdo mousemove 790 350 click 1 && sleep 1; fi
  else
    enter "$1"
    await_prompt 1
  fi
}

# await_prompt N: the Nth since `come_as`. Some greeters log nothing to wait for.
await_prompt() {
  case $unit in
    console) eventually console_shows '(Password|PIN of|Send it)[^:?]*(:PIN for the key)?[:?] ' "$1" ;;
    lightdm) eventually has_logged 'Prompt greeter with' $(($1 + 1)) && sleep 0.5 ;;
    *) sleep 2.5 ;;
  esac
}

# console_shows PATTERN [TIMES]
console_shows() { (($(grep -aoE -- "$1" /run/console.log | wc -l) >= ${2:-1})); }

# gtkgreet holds up the conversation at each message, until its last button is pressed.
pass_message() {
  if [[ $greeter == gtkgreet ]]; then sleep 1 && xdo key shift+Tab Return; fi
}

opening() { echo "pam_unix\($service:session\): session opened for user $1"; }

is_in() { eventually has_logged "$(opening "$1")"; }

is_out() { has_not_logged "$(opening "$1")"; }
