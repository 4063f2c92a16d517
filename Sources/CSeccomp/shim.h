#include <linux/landlock.h>
#include <linux/sched.h>
#include <seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

// Swift cannot call a macro that takes an argument.
static inline uint32_t keygate_fail_with(int code) { return SCMP_ACT_ERRNO(code); }

// Under any Landlock rule, a process cannot look into one that it did not start.
static inline void keygate_hide_other_processes(void) {
  const struct landlock_ruleset_attr forbidden = {.handled_access_fs = LANDLOCK_ACCESS_FS_MAKE_BLOCK};
  const long rules = syscall(SYS_landlock_create_ruleset, &forbidden, sizeof forbidden, 0);
  if (rules < 0) return;
  syscall(SYS_landlock_restrict_self, rules, 0);
  close((int)rules);
}
