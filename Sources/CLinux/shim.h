// The Linux calls that Swift's Glibc module leaves out.
#include <shadow.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <syslog.h>
#include <unistd.h>

// glibc declares these only under _GNU_SOURCE, which Swift does not define.
struct keygate_peer { pid_t pid; uid_t uid; gid_t gid; };
extern int memfd_create(const char *name, unsigned int flags);
extern int pipe2(int descriptors[2], int flags);
extern int accept4(int socket, struct sockaddr *address, socklen_t *length, int flags);

// Swift cannot call variadic functions.
static inline int keygate_set_dumpable(int on) { return prctl(PR_SET_DUMPABLE, on, 0, 0, 0); }
static inline int keygate_is_dumpable(void) { return prctl(PR_GET_DUMPABLE, 0, 0, 0, 0); }
static inline int keygate_adopt_orphans(void) { return prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); }
static inline int keygate_end_with_parent(int number) { return prctl(PR_SET_PDEATHSIG, number, 0, 0, 0); }
static inline int keygate_pidfd_open(pid_t process) { return (int)syscall(SYS_pidfd_open, process, 0); }
static inline int keygate_pidfd_kill(int process) { return (int)syscall(SYS_pidfd_send_signal, process, SIGKILL, 0, 0); }
static inline void keygate_syslog(int priority, const char *line) { syslog(priority, "%s", line); }

// Swift 6 refuses to read a mutable C global.
static inline char **keygate_environ(void) {
  extern char **environ;
  return environ;
}
