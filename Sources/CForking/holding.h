// Copies of this process that run no other program.
#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

// Starts a process that keeps `count` descriptors open, and no others, until the first of them can
// be read.
static inline pid_t keygate_hold(const int *kept, int count) {
  pid_t child = fork();
  if (child != 0) return child;
  int highest = 0;
  for (int index = 0; index < count; index++) highest = kept[index] > highest ? kept[index] : highest;
  for (int number = 0; number < highest; number++) {
    int is_kept = 0;
    for (int index = 0; index < count; index++) is_kept |= kept[index] == number;
    if (!is_kept) close(number);
  }
  closefrom(highest + 1);
  if (setsid() < 0 || chdir("/") != 0) _exit(1);
  struct pollfd end = {kept[0], POLLIN, 0};
  while (poll(&end, 1, -1) < 0 && errno == EINTR) continue;
  _exit(0);
}

// A copy of another process's descriptor. Swift cannot call variadic functions.
static inline int keygate_pidfd_getfd(int process, int number) { return (int)syscall(SYS_pidfd_getfd, process, number, 0); }

// Swift refuses to call fork. The caller must have no other thread at work.
static inline pid_t keygate_fork(void) { return fork(); }
