// The linker's --wrap sends the module's calls here, so its source needs no test switch.
#define _GNU_SOURCE
#include "faults.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <security/pam_modules.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <time.h>

struct faults faults;

static bool is_due(int *countdown, const char *name, int error) {
  if (*countdown == 0 || --*countdown > 0) return false;
  faults.hit = name;
  errno = error;
  return true;
}

#define WRAP(type, name, failure, parameters, arguments) \
  type __wrap_##name parameters { \
    return is_due(&faults.call, #name, faults.error) ? failure : name arguments; \
  }

WRAP(int, socket, -1, (int a, int b, int c), (a, b, c))
WRAP(int, setsockopt, -1, (int a, int b, int c, const void *d, socklen_t e), (a, b, c, d, e))
WRAP(int, getsockopt, -1, (int a, int b, int c, void *d, socklen_t *e), (a, b, c, d, e))
WRAP(int, connect, -1, (int a, const struct sockaddr *b, socklen_t c), (a, b, c))
WRAP(int, signalfd, -1, (int a, const sigset_t *b, int c), (a, b, c))
WRAP(ssize_t, send, -1, (int a, const void *b, size_t c, int d), (a, b, c, d))
WRAP(ssize_t, recv, -1, (int a, void *b, size_t c, int d), (a, b, c, d))
WRAP(int, pam_get_user, PAM_SYSTEM_ERR, (pam_handle_t *a, const char **b, const char *c), (a, b, c))
WRAP(int, pam_get_item, PAM_SYSTEM_ERR, (const pam_handle_t *a, int b, const void **c), (a, b, c))

int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
  if (is_due(&faults.call, "clock_gettime", faults.error) || clock_gettime(clock, time) != 0) return -1;
  time->tv_sec += faults.seconds_ahead;
  return 0;
}

int __wrap_poll(struct pollfd *watched, nfds_t count, int timeout) {
  for (nfds_t i = 0; i < count; i++)
    if (!(fcntl(watched[i].fd, F_GETFD) & FD_CLOEXEC)) faults.leaky = true;
  if (is_due(&faults.call, "poll", faults.error)) return -1;
  return poll(watched, count, faults.hurry && timeout > 0 ? 100 : timeout);
}

// The module allocates only through libpam and libc, so these stand in front of the sanitizer's.
void *__interceptor_malloc(size_t), *__interceptor_calloc(size_t, size_t);
void *__interceptor_realloc(void *, size_t);
char *__interceptor_strdup(const char *);

#define ALLOCATOR(type, name, parameters, arguments) \
  type name parameters { \
    return is_due(&faults.allocation, #name, ENOMEM) ? NULL : __interceptor_##name arguments; \
  }

ALLOCATOR(void *, malloc, (size_t a), (a))
ALLOCATOR(void *, calloc, (size_t a, size_t b), (a, b))
ALLOCATOR(void *, realloc, (void *a, size_t b), (a, b))
ALLOCATOR(char *, strdup, (const char *a), (a))
