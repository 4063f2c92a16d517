#include <linux/sched.h>
#include <seccomp.h>

// Swift cannot call a macro that takes an argument.
static inline uint32_t keygate_fail_with(int code) { return SCMP_ACT_ERRNO(code); }
