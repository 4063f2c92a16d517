// Trying a regular expression in a child with limits. glibc's matcher cannot be interrupted, and for
// some patterns it takes minutes and gigabytes.
#include <errno.h>
#include <regex.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#ifndef _GNU_SOURCE
// Gives the length of the longest match at `start`, -1 for none, or -2 for a failure.
extern regoff_t re_match(regex_t *, const char *text, regoff_t size, regoff_t start, void *groups);
#endif

// The child's exit statuses. Any other ending means that it passed a limit.
enum {
  KEYGATE_PATTERN_MATCHES = 40,
  KEYGATE_PATTERN_DIFFERS = 41,
  // With regcomp's code added.
  KEYGATE_PATTERN_INVALID = 64,
};

// Starts a child that says whether `pattern` matches all of `value`. It is killed after `microseconds`
// of processor time, or if the calling thread ends, and its address space cannot pass `memory` bytes.
static inline pid_t keygate_try_pattern(const char *pattern, const char *value, long microseconds,
                                        rlim_t memory) {
  pid_t parent = getpid();
  pid_t child = fork();
  if (child != 0) return child;

  struct rlimit space = {0, 0};
  getrlimit(RLIMIT_AS, &space);
  if (memory < space.rlim_cur) space.rlim_cur = memory;
  struct itimerval timer = {.it_value = {microseconds / 1000000, microseconds % 1000000}};
  sigset_t expiry;
  sigemptyset(&expiry);
  sigaddset(&expiry, SIGPROF);
  // A pattern can overflow the stack. That must leave no core dump, and no backtrace on the terminal.
  signal(SIGSEGV, SIG_DFL);
  signal(SIGPROF, SIG_DFL);
  if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0 ||
      getppid() != parent || setrlimit(RLIMIT_AS, &space) != 0 ||
      sigprocmask(SIG_UNBLOCK, &expiry, 0) != 0 || setitimer(ITIMER_PROF, &timer, 0) != 0)
    _exit(1);

  regex_t compiled;
  // With REG_NEWLINE, neither `.` nor `[^x]` takes a newline.
  int failure = regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE);
  if (failure == REG_ESPACE) _exit(1);
  if (failure != 0) _exit(KEYGATE_PATTERN_INVALID + failure);
  // Measuring the longest match needs no anchors, which a newline or a stray bracket could get around.
  regoff_t size = (regoff_t)strlen(value);
  errno = 0;
  regoff_t length = re_match(&compiled, value, size, 0, 0);
  if (length == size) _exit(KEYGATE_PATTERN_MATCHES);
  _exit(length == -2 || errno == ENOMEM ? 1 : KEYGATE_PATTERN_DIFFERS);
}
