// How keygate-rulesd starts a program as another account. It is in C, because Swift's runtime may not
// be used between fork and exec.
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// The descriptors that the child has until it runs the program. Only the first three stay open.
enum { KEYGATE_PROGRAM = 3, KEYGATE_FAILURE, KEYGATE_DESCRIPTORS };

struct keygate_identity {
  uid_t user;
  gid_t group;
  const gid_t *groups;
  size_t group_count;
};

static inline int keygate_keep_only(const int descriptors[KEYGATE_DESCRIPTORS]) {
  // Moved out of the way first, so that none is overwritten before it has its place.
  int moved[KEYGATE_DESCRIPTORS];
  for (int place = 0; place < KEYGATE_DESCRIPTORS; place++) {
    moved[place] = fcntl(descriptors[place], F_DUPFD, KEYGATE_DESCRIPTORS);
    if (moved[place] < 0) return -1;
  }
  for (int place = 0; place < KEYGATE_DESCRIPTORS; place++) {
    if (dup2(moved[place], place) < 0) return -1;
    if (place >= KEYGATE_PROGRAM && fcntl(place, F_SETFD, FD_CLOEXEC) < 0) return -1;
  }
  closefrom(KEYGATE_DESCRIPTORS);
  return 0;
}

static inline int keygate_become(const struct keygate_identity *identity) {
  // A user namespace can forbid setgroups. Root gains nothing from the groups that it then keeps.
  if (setgroups(identity->group_count, identity->groups) != 0 && identity->user != 0) return -1;
  if (setgid(identity->group) != 0) return -1;
  return setuid(identity->user);
}

static inline int keygate_start_afresh(void) {
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  if (sigprocmask(SIG_SETMASK, &none, 0) != 0) return -1;
  const struct rlimit no_core = {0, 0};
  if (setrlimit(RLIMIT_CORE, &no_core) != 0) return -1;
  umask(022);
  // A session of its own has no terminal.
  if (setsid() < 0) return -1;
  return chdir("/");
}

// Runs descriptors[KEYGATE_PROGRAM], or else `script` if that is not null. If it cannot, it writes errno to
// descriptors[KEYGATE_FAILURE]. The program is killed if the calling thread ends.
static inline pid_t keygate_start_as(const struct keygate_identity *identity, const int *descriptors,
                                     const char *script, char *const arguments[], char *const environment[]) {
  pid_t parent = getpid();
  pid_t child = fork();
  if (child != 0) return child;
  if (keygate_keep_only(descriptors) != 0) _exit(126);
  // Changing the user clears the parent-death signal, so that comes after.
  if (keygate_start_afresh() == 0 && keygate_become(identity) == 0 &&
      prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 && getppid() == parent) {
    if (script) {
      execve(script, arguments, environment);
    } else {
      fexecve(KEYGATE_PROGRAM, arguments, environment);
    }
  }
  int cause = errno;
  _exit(write(KEYGATE_FAILURE, &cause, sizeof cause) < 0 ? 125 : 126);
}
