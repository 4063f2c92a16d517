// What happens between fork and exec, where Swift's runtime may not be used. Spawn.swift is its caller.
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "discarding.h"

extern int execvpe(const char *file, char *const arguments[], char *const environment[]);

struct keygate_limit { int resource; struct rlimit values; };

struct keygate_spawn_plan {
  // The program's file, or -1 to run it by its path.
  int program;
  // The child waits for a byte on this socket, and writes errno to it if the program cannot start.
  int gate;
  int descriptor_count, group_count, limit_count;
  bool closes_others, leads_group, ignores_children, forbids_privileges, changes_account;
  uid_t user;
  gid_t group;
  sigset_t mask;
};

static inline int keygate_place_descriptors(struct keygate_spawn_plan *plan, const int *descriptors) {
  const int count = plan->descriptor_count;
  int moved[count + 2];
  for (int place = 0; place < count; place++) moved[place] = descriptors[place];
  moved[count] = plan->closes_others ? plan->gate : -1;
  moved[count + 1] = plan->closes_others ? plan->program : -1;
  // Each is moved out of the way first, so that none is overwritten before it has its place.
  for (int place = 0; place < count + 2; place++) {
    if (moved[place] < 0) continue;
    moved[place] = fcntl(moved[place], F_DUPFD_CLOEXEC, count + 2);
    if (moved[place] < 0) return -1;
  }
  for (int place = 0; place < count + 2; place++) {
    if (moved[place] < 0) continue;
    if (dup2(moved[place], place) < 0) return -1;
    if (place >= count && fcntl(place, F_SETFD, FD_CLOEXEC) < 0) return -1;
  }
  if (!plan->closes_others) return 0;
  plan->gate = count;
  if (plan->program >= 0) plan->program = count + 1;
  // Another thread of a service may have let go of a caller's socket since the fork.
  keygate_without_lingering(closefrom, plan->program >= 0 ? count + 2 : count + 1);
  return 0;
}

static inline int keygate_change_account(const struct keygate_spawn_plan *plan, const gid_t *groups) {
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  umask(022);
  // A session of its own has no terminal. A preloaded library's chdir could wait for another thread's lock.
  if (setsid() < 0 || syscall(SYS_chdir, "/") != 0) return -1;
  // A user namespace can forbid setgroups. Root gains nothing from the groups that it then keeps.
  if (setgroups((size_t)plan->group_count, groups) != 0 && plan->user != 0) return -1;
  if (setgid(plan->group) != 0) return -1;
  return setuid(plan->user);
}

static inline int keygate_prepare_child(const struct keygate_spawn_plan *plan, const gid_t *groups,
                                        const struct keygate_limit *limits) {
  for (int index = 0; index < plan->limit_count; index++) {
    if (setrlimit(limits[index].resource, &limits[index].values) != 0) return -1;
  }
  if (plan->leads_group && setpgid(0, 0) != 0) return -1;
  if (plan->changes_account && keygate_change_account(plan, groups) != 0) return -1;
  if (plan->forbids_privileges && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
  if (plan->ignores_children) signal(SIGCHLD, SIG_IGN);
  // Changing the user clears the parent-death signal, so it comes last.
  return prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
}

// Starts a program that is killed if the calling thread ends. A descriptor of -1 is left as it is.
static inline pid_t keygate_spawn(struct keygate_spawn_plan plan, const char *path, char *const arguments[],
                                  char *const environment[], const int *descriptors, const gid_t *groups,
                                  const struct keygate_limit *limits) {
  pid_t parent = getpid();
  pid_t child = fork();
  if (child != 0) return child;
  char go;
  if (keygate_place_descriptors(&plan, descriptors) == 0 && keygate_prepare_child(&plan, groups, limits) == 0 &&
      getppid() == parent && read(plan.gate, &go, 1) == 1 && sigprocmask(SIG_SETMASK, &plan.mask, 0) == 0) {
    if (plan.program >= 0) fexecve(plan.program, arguments, environment);
    else execvpe(path, arguments, environment);
  }
  int cause = errno;
  _exit(write(plan.gate, &cause, sizeof cause) < 0 ? 125 : 126);
}
