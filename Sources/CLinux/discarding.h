// Closing a socket closes the descriptors that its peer has queued on it. One with SO_LINGER would make
// that wait for as long as the peer likes, unless a signal comes.
#pragma once
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static inline void keygate_wake(int number) { (void)number; }

// Calls `close_it` while a timer keeps interrupting this thread.
static inline void keygate_without_lingering(void (*close_it)(int), int descriptor) {
  struct sigaction waking = {.sa_handler = keygate_wake, .sa_flags = SA_RESTART};
  sigaction(SIGALRM, &waking, 0);
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
  event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
  timer_t timer;
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) {
    close_it(descriptor);
    return;
  }
  sigset_t alarm, before;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  pthread_sigmask(SIG_UNBLOCK, &alarm, &before);
  const struct itimerspec each_millisecond = {{0, 1000000}, {0, 1000000}};
  timer_settime(timer, 0, &each_millisecond, 0);
  close_it(descriptor);
  timer_delete(timer);
  pthread_sigmask(SIG_SETMASK, &before, 0);
}

static inline void keygate_replace_with_nothing(int socket) {
  int nothing = eventfd(0, EFD_CLOEXEC);
  if (nothing < 0) return;
  dup2(nothing, socket);
  close(nothing);
}

// Puts a harmless descriptor in the socket's place.
static inline void keygate_discard(int socket) { keygate_without_lingering(keygate_replace_with_nothing, socket); }
