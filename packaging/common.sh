#!/bin/sh
# What the builders of packages share. Each is run as `build-KIND STAGE OUTPUT`, after `stage`.
# shellcheck disable=SC2034 # The builders use the variables.
umask 022
export LC_ALL=C TZ=UTC

packaging=$(realpath "$(dirname "$0")")
stage=$(realpath "$1")
mkdir -p "$2"
output=$(realpath "$2")
version=$(cut -d '"' -f 2 -s "$packaging/../Sources/KeyGate/Version.swift")
machine=$(uname -m)
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$packaging" log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH
work=$stage/$(basename "$0")
rm -rf "$work"
mkdir "$work"
cd "$work" || exit

# lay_out TREE PAM-FOLDER ZSH-FOLDER: copies the staged files to where one system looks for them.
lay_out() {
  mkdir -p "$1"
  cp -a "$stage/tree/." "$1"
  move "$1/usr/lib/security" "$1$2"
  move "$1/usr/share/zsh/vendor-completions" "$1/usr/share/zsh/$3"
}

move() {
  [ "$1" != "$2" ] || return 0
  mkdir -p "$(dirname "$2")"
  mv "$1" "$2"
}

# archive FOLDER NAME...: a tar stream that depends on nothing but the files' names, modes and contents.
archive() {
  folder=$1
  shift
  tar --create --format=gnu --sort=name --owner=0 --group=0 --numeric-owner \
    --mtime="@$SOURCE_DATE_EPOCH" --directory="$folder" "$@"
}
