#!/bin/bash
# A person at a terminal: start a command, wait for words, type.

screen=/tmp/screen
# Only a failing test waits this long, so it can suit the slowest machine.
patience=180

# eventually COMMAND...: waits until the command succeeds.
eventually() {
  local deadline=$((SECONDS + patience))
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}

# as USER COMMAND...: with that user's groups and a clean environment, and without PAM.
as() {
  setpriv --reuid "$1" --regid "$1" --init-groups --reset-env env --chdir=/ PATH="$PATH" "${@:2}"
}
export -f as

# start USER SHELL-COMMAND: on a new terminal. Its end shows as "[exit STATUS]".
start() {
  hang_up
  echo "$1\$ $2"
  printf 'trap : INT\n%s\necho "[exit $?]"\n' "$2" >/tmp/command
  rm -f /tmp/keyboard
  mkfifo /tmp/keyboard
  : >"$screen"
  seen=0
  # A background job ignores SIGINT, and would pass that on.
  SHELL=/bin/bash env --default-signal script -qfc "as $1 sh /tmp/command" /dev/null \
    </tmp/keyboard >"$screen" 2>&1 &
  terminal=$!
  exec 7>/tmp/keyboard
}

hang_up() {
  [[ -n ${terminal-} ]] || return 0
  exec 7>&-
  kill -KILL "$terminal" 2>/dev/null || true
  wait "$terminal" 2>/dev/null || true
  terminal=
  cat "$screen"
}

shows_or_ended() {
  unread=$(<"$screen")
  unread=${unread:seen}
  [[ $unread == *"$1"* || $unread == *"[exit "*"]"* ]]
}

# see TEXT...: each appears, in order, after what was seen before.
see() {
  local text before
  for text; do
    eventually shows_or_ended "$text" || true
    if [[ $unread != *"$text"* ]]; then
      echo "never saw: $text"
      return 1
    fi
    before=${unread%%"$text"*}
    seen=$((seen + ${#before} + ${#text}))
  done
}

never_saw() { [[ $(<"$screen") != *"$1"* ]]; }

# answer PROMPT TEXT
answer() {
  see "$1"
  printf '%s\n' "$2" >&7
}

press_ctrl_c() { printf '\003' >&7; }

# prints TEXT COMMAND...: the command's output holds the text, whatever its status.
prints() {
  local output
  output=$("${@:2}" 2>&1) || true
  echo "$output"
  [[ $output == *"$1"* ]]
}

# exits STATUS COMMAND...
exits() {
  local status=0
  "${@:2}" || status=$?
  ((status == $1))
}
