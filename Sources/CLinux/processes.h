// What must happen between fork and exec, where Swift's runtime may not be used.
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

extern int execvpe(const char *file, char *const arguments[], char *const environment[]);

struct keygate_start_options {
  // These become stdout and stderr, unless they are -1.
  int output, errors;
  // A pipe. The program starts once the caller has closed its writing end.
  int gate_reader, gate_writer;
  // Gets errno if the program cannot be started, and closes if it can.
  int failure;
  sigset_t mask;
  struct sigaction child_action;
  struct rlimit core_limit;
};

// Starts a program that is killed if the calling thread ends.
static inline pid_t keygate_start(const char *path, char *const arguments[], char *const environment[],
                                  const struct keygate_start_options *start) {
  pid_t parent = getpid();
  pid_t child = fork();
  if (child != 0) return child;
  close(start->gate_writer);
  char nothing;
  if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 && read(start->gate_reader, &nothing, 1) == 0 &&
      getppid() == parent &&
      (start->output < 0 || dup2(start->output, 1) == 1) && (start->errors < 0 || dup2(start->errors, 2) == 2)) {
    setrlimit(RLIMIT_CORE, &start->core_limit);
    sigaction(SIGCHLD, &start->child_action, 0);
    sigprocmask(SIG_SETMASK, &start->mask, 0);
    execvpe(path, arguments, environment);
  }
  int cause = errno;
  _exit(write(start->failure, &cause, sizeof cause) < 0 ? 125 : 126);
}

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

// Swift refuses to call fork. The caller must have no other thread at work.
static inline pid_t keygate_fork(void) { return fork(); }
