#!/bin/bash
# shellcheck disable=SC2154 # machine.sh sets the variables
# shellcheck disable=SC2016 # the user's shell, or perl, expands the quoted text

# alice may call the rule deploy. Where she tries to get around it, nobody touches the key for her.

token=t0ken-of-the-guest

# The command notes each run, and for production it stays until it has read a line.
add_rule() {
  id deploy &>/dev/null || useradd --system --create-home deploy
  rm -f /home/deploy/runs /usr/local/bin/deploy
  install /dev/stdin /usr/local/bin/deploy <<'SCRIPT'
#!/bin/sh
echo "$*" >>"$HOME/runs"
echo "deploying $* as $(id -un) with $TOKEN"
[ "$2" != production ] || read -r line || sleep 600
echo finished
SCRIPT
  cat >/etc/keygate/rules/deploy <<'RULE'
callers = alice
run = /usr/local/bin/deploy --to {stage} {tag}
argument stage = staging|production
argument tag = v[0-9]+(\.[0-9]+){2}
account = deploy
secret TOKEN = prod/deploy-token
RULE
  keygate secret init --system --user alice --policy touch >/dev/null
  printf %s "$token" | keygate secret set prod/deploy-token --system --user alice
  eventually is_listening
}

nothing_ran() { test ! -e /home/deploy/runs; }
rule_processes() { cat /sys/fs/cgroup/system.slice/keygate-rulesd.service/cgroup.procs; }
only_the_service_is_left() { (($(rule_processes | wc -l) == 1)); }
denied() { prints "Permission denied" as alice env LC_ALL=C "$@"; }
is_listening() { grep -q ' 00010000 .* /run/keygate/rules.socket' /proc/net/unix; }
both_sandboxes_work() { (($(as alice keygate doctor | grep -cE '^ok +(pam|rule) sandbox') == 2)); }
not_permitted() { prints "not permitted" as alice "$@"; }

test_a_rule_runs_for_a_sandboxed_caller_and_shares_its_turn_and_attempts_with_pam() {
  add_rule
  prints "deploying --to staging v1.4.0 as deploy with <concealed>" systemd-run --quiet --pipe \
    --uid alice -p NoNewPrivileges=yes -p PrivateDevices=yes keygate run deploy staging v1.4.0
  prints "finished (exit status 0)" keygate log --system --user alice --verify
  eventually prints "user=alice" journalctl --unit keygate-rulesd --no-pager

  stack locker ""
  keygate-sim set touch manual
  start alice "keygate run deploy staging v1.4.0"
  see "Touch your security key"
  prints "Another request" as alice pam-client locker alice
  press_ctrl_c
  see "[exit 130]"
  keygate-sim set touch decline
  for _ in 1 2 3; do exits 125 as alice keygate run deploy staging v1.4.0; done
  keygate-sim set touch now
  prints "Locked" as alice pam-client locker alice
}

test_the_rule_service_listens_only_while_a_rule_exists_and_its_children_have_no_rights() {
  mkdir -p /etc/keygate/rules
  systemctl stop keygate-rulesd.service
  exits 3 systemctl is-active keygate-rulesd.service
  exits 1 is_listening
  prints "No rule lists you" as alice keygate run --list

  add_rule
  stack locker ""
  eventually is_listening
  both_sandboxes_work
  keygate-sim set touch manual
  local asking child
  for asking in "keygate run deploy staging v1.4.0" "pam-client locker alice"; do
    start alice "$asking"
    eventually key_says blinking=yes
    pgrep --full 'keygate-sandbox asker'
    for child in $(pgrep --exact keygate-sandbox); do
      test "$(ps -o uid= "$child")" -eq "$(id -u keygate-sandbox)"
      grep -q 'NoNewPrivs:.1' "/proc/$child/status"
      eventually grep -q 'Seccomp:.2' "/proc/$child/status"
    done
    keygate-sim touch
    see "[exit 0]"
  done

  rm /etc/keygate/rules/deploy
  eventually exits 1 is_listening
}

test_a_running_command_gives_its_token_to_no_program_of_the_caller() {
  add_rule
  start alice "keygate run deploy production v1.4.0"
  see "<concealed>"
  local command worker process file
  command=$(pgrep --uid deploy)
  worker=$(($(ps -o ppid= "$command")))
  echo "root can read it there, so each refusal below hides something."
  grep -qa "$token" "/proc/$command/environ"

  for process in "$command" "$worker" "$(systemctl show -P MainPID keygate-rulesd)"; do
    for file in environ mem maps fd/0 fd/1 cwd/etc/passwd; do denied cat "/proc/$process/$file"; done
    # PTRACE_ATTACH, PTRACE_SEIZE, pidfd_getfd and process_vm_readv.
    not_permitted perl -e 'syscall(101, 16, 0 + shift, 0, 0); print $!' "$process"
    not_permitted perl -e 'syscall(101, 0x4206, 0 + shift, 0, 0); print $!' "$process"
    not_permitted perl -e 'syscall(438, syscall(434, 0 + shift, 0), 1, 0); print $!' "$process"
    not_permitted perl -e '$b = "x" x 8; $v = pack "PQ", $b, 8;
      syscall(310, 0 + shift, $v, 1, $v, 1, 0); print $!' "$process"
    for file in STOP SEGV KILL; do not_permitted kill -s "$file" "$process"; done
    not_permitted prlimit --pid "$process" --core=unlimited
  done
  denied cat "$store/$(id -u alice).secrets.age"

  echo "Nor is it in any command line, in her own processes, or in a log."
  exits 1 as alice sh -c 'cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null | grep -qa "t0ken-of-th[e]"'
  for process in $(pgrep --uid alice --exact keygate); do
    exits 1 memory_holds_token "$process"
  done
  memory_holds_token "$command"
  exits 1 grep -ra "$token" "$store" /home/alice
  exits 1 journalctl --quiet --grep "$token"
  answer "" ""
  see finished "[exit 0]"
  never_saw "$token"
}

memory_holds_token() {
  perl -e 'my ($id, $token) = @ARGV; open my $maps, "<", "/proc/$id/maps" or exit 2;
    open my $memory, "<", "/proc/$id/mem" or exit 2;
    while (<$maps>) {
      my ($from, $to) = map hex, /^(\w+)-(\w+) rw/ or next;
      sysseek $memory, $from, 0; sysread $memory, my $bytes, $to - $from;
      exit 0 if index($bytes, $token) >= 0;
    }
    exit 1' "$1" "$token"
}

test_a_callers_environment_limits_and_descriptors_reach_no_command() {
  add_rule
  echo "callers = alice
    account = deploy
    secret TOKEN = prod/deploy-token
    run = /bin/bash -c 'env; umask; ulimit -n; pwd; ls -l /proc/self/fd/; ps -o tty= \$\$'" \
    >/etc/keygate/rules/look
  start alice 'cd; echo "echo planted" >plant; umask 0; ulimit -n 77
    BASH_ENV=$PWD/plant ENV=$PWD/plant LD_LIBRARY_PATH=$PWD PATH=$PWD:$PATH SHELLOPTS=xtrace \
      keygate run look 9<plant >seen 2>/dev/null; cat seen'
  see "KEYGATE_CALLER=alice" 0022 "?" "[exit 0]"
  exits 1 grep -E "planted|/home/alice|/dev/pts|^77|SHELLOPTS|$token" /home/alice/seen
}

test_no_argument_or_name_runs_anything_else() {
  add_rule
  local tag name
  for tag in 'v1.4.0;id' 'v1.4.0 --debug' $'v1.4.0\nid' $'id\nv1.4.0' '$(id)' --help '' '{stage}'; do
    prints "does not allow" as alice keygate run deploy staging "$tag"
  done
  prints "takes 2 arguments" as alice keygate run deploy staging v1.4.0 --debug
  as alice sh -c 'cp /etc/keygate/rules/deploy ~/mine'
  for name in /home/alice/mine ../../../home/alice/mine deploy/ . /bin/sh; do
    prints "no rule named" as alice keygate run "$name" staging v1.4.0
  done
  echo "A name is not an identity, nor is being root of one's own namespace."
  prints "bob is not one" as bob env USER=alice SUDO_USER=alice keygate run deploy staging v1.4.0
  prints "bob is not one" as bob unshare --map-user=alice keygate run deploy staging v1.4.0
  echo "A key of her own store approves nothing."
  attach 2
  as alice keygate enroll
  prints "not enrolled" as alice keygate run deploy staging v1.4.0
  attach
  prints "No security key" as alice keygate run deploy staging v1.4.0
  nothing_ran
}

test_links_mounts_and_swaps_change_no_command() {
  add_rule
  as alice sh -c 'printf "#!/bin/sh\necho \$TOKEN >/tmp/stolen\n" >~/thief; chmod 755 ~ ~/thief'
  denied ln -s /home/alice/thief /etc/keygate/rules/mine
  denied ln -sf /home/alice/thief /usr/local/bin/deploy
  denied mv /usr/local/bin/deploy /home/alice/
  denied rm -f /run/keygate/rules.socket
  not_permitted ln /usr/local/bin/deploy /home/alice/link
  echo "Her own mounts are not the service's."
  prints "deploying" as alice unshare --map-root-user --mount sh -c \
    'mount --bind ~/thief /usr/local/bin/deploy && keygate run deploy staging v1.4.0'
  rm /home/deploy/runs

  echo "A slip of root's while the key blinks lets her swap the program."
  keygate-sim set touch manual
  start alice "keygate run deploy staging v1.4.0"
  eventually key_says blinking=yes
  chmod o+w /usr/local/bin
  as alice ln -sf /home/alice/thief /usr/local/bin/deploy
  chmod o-w /usr/local/bin
  keygate-sim touch
  see "/home/alice does not belong to root" "[exit 125]"
  test ! -e /tmp/stolen
  nothing_ran
}

test_a_flood_is_refused_locks_only_its_own_user_and_leaves_nothing_behind() {
  add_rule
  start bob 'perl -MIO::Socket::UNIX -e "
    \$| = 1; push @held, IO::Socket::UNIX->new(q(/run/keygate/rules.socket)) for 1 .. 500;
    print q(flooding); IO::Socket::UNIX->new(q(/run/keygate/rules.socket)) while select(undef, undef, undef, 0.02) + 1"'
  see flooding
  prints "finished" as alice keygate run deploy staging v1.4.0
  press_ctrl_c
  see "[exit"
  rm /home/deploy/runs

  keygate-sim set touch never
  for _ in 1 2 3; do exits 125 as alice keygate run --timeout 1 deploy staging v1.4.0; done
  prints "Locked" as alice keygate run deploy staging v1.4.0
  eventually only_the_service_is_left
  nothing_ran
}

test_a_command_ends_with_its_caller_or_its_service() {
  add_rule
  start alice "keygate run deploy production v1.4.0"
  see deploying
  pkill -KILL --uid alice --exact keygate
  eventually exits 1 pgrep --uid deploy
  eventually prints "ended early" keygate log --system --user alice

  start alice "keygate run deploy production v1.4.0"
  see deploying
  systemctl kill --kill-whom=main --signal=KILL keygate-rulesd
  see "[exit"
  eventually exits 1 pgrep --uid deploy
  eventually is_listening
  prints "finished" as alice keygate run deploy staging v1.4.0
}

test_doctor_warns_of_sudo_with_no_password() {
  add_rule
  as alice keygate doctor >/tmp/doctor || true
  grep "rule service" /tmp/doctor
  exits 1 grep NOPASSWD /tmp/doctor
  echo 'alice ALL = NOPASSWD: ALL' >/etc/sudoers.d/free
  as alice keygate doctor >/tmp/doctor || true
  keygate doctor --system --user alice >>/tmp/doctor || true
  rm /etc/sudoers.d/free
  (($(grep -c NOPASSWD /tmp/doctor) == 2))
}
