// Finds the agent socket that sshd forwards for a login. The PAM module and keygate both use it.
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

// `prefix` is a name and `=`. sudo replaces getenv with one that hides its caller's variables.
static inline const char *keygate_callers_variable(const char *prefix) {
  extern char **environ;
  for (char **entry = environ; entry && *entry; entry++) {
    if (strncmp(*entry, prefix, strlen(prefix)) == 0) return *entry + strlen(prefix);
  }
  return NULL;
}

struct keygate_process {
  char name[16];
  pid_t parent;
};

// Returns 0 if the process has gone, or is hidden.
static inline int keygate_read_process(pid_t id, struct keygate_process *process) {
  char path[32], text[128] = {0};
  snprintf(path, sizeof path, "/proc/%d/stat", id);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  ssize_t length = read(file, text, sizeof text - 1);
  close(file);
  // The name stands in brackets, and may hold any.
  const char *start = strchr(text, '('), *end = strrchr(text, ')');
  if (length <= 0 || !start || !end || end < start) return 0;
  snprintf(process->name, sizeof process->name, "%.*s", (int)(end - start - 1), start + 1);
  return sscanf(end, ") %*c %d", &process->parent) == 1;
}

static inline int keygate_is_ssh_server(const struct keygate_process *process) {
  const char *names[] = {"sshd", "sshd-session", "dropbear", "tailscaled"};
  for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
    if (strcmp(process->name, names[index]) == 0) return 1;
  }
  return 0;
}

static inline int keygate_is_ancestor(pid_t id) {
  struct keygate_process process = {.parent = getppid()};
  // Ids that are reused during the walk could make a circle.
  for (int depth = 0; depth < 64 && process.parent != id; depth++) {
    if (!keygate_read_process(process.parent, &process)) return 0;
  }
  return process.parent == id;
}

// Any other listener could take this process for root. Dropbear and Tailscale listen as root, and
// then give the socket's file to the user.
static inline int keygate_listens_for(uid_t user, uid_t listener, pid_t id, const struct stat *file) {
  struct keygate_process process;
  if (listener == user) return 1;
  return listener == 0 && file->st_uid == user && keygate_read_process(id, &process) &&
         keygate_is_ssh_server(&process);
}

// Returns a connected socket and sets `listener`, or returns -1 and sets errno.
static inline int keygate_connect_to_socket_of(uid_t user, const char *path, pid_t *listener) {
  // Through one descriptor, the file that is checked is the file that is connected to.
  int file = open(path, __O_PATH | O_CLOEXEC);
  if (file < 0) return -1;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
  int agent = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  struct stat status;
  struct { pid_t pid; uid_t uid; gid_t gid; } peer = {0};
  socklen_t size = sizeof peer;
  errno = EPERM;
  int is_sound = agent >= 0 && fstat(file, &status) == 0 &&
                 connect(agent, (struct sockaddr *)&address, sizeof address) == 0 &&
                 getsockopt(agent, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                 keygate_listens_for(user, peer.uid, peer.pid, &status);
  close(file);
  *listener = peer.pid;
  if (is_sound) return agent;
  if (agent >= 0) close(agent);
  return -1;
}

// ssh-agent names its sockets as sshd does. The process that made one of its own has usually gone.
static inline int keygate_is_login(pid_t listener) {
  struct keygate_process process;
  if (keygate_read_process(listener, &process)) return keygate_is_ssh_server(&process);
  // With the mount option hidepid, sshd cannot be looked at.
  return listener > 0 && kill(listener, 0) == 0;
}

static inline int keygate_is_older(const struct stat *first, const struct stat *second) {
  if (first->st_mtim.tv_sec != second->st_mtim.tv_sec) return first->st_mtim.tv_sec < second->st_mtim.tv_sec;
  return first->st_mtim.tv_nsec < second->st_mtim.tv_nsec;
}

// Of the user's live logins among `sockets`, the latest. With `prefers_own`, the one that this
// process descends from comes first.
static inline int keygate_connect_to_latest(uid_t user, const glob_t *sockets, int prefers_own) {
  int best = -1, best_is_own = 0;
  struct stat latest = {0};
  for (size_t index = 0; index < sockets->gl_pathc; index++) {
    struct stat status;
    pid_t listener;
    if (lstat(sockets->gl_pathv[index], &status) != 0 || status.st_uid != user) continue;
    int agent = keygate_connect_to_socket_of(user, sockets->gl_pathv[index], &listener);
    if (agent < 0) continue;
    int is_own = prefers_own && keygate_is_ancestor(listener);
    int is_better = is_own != best_is_own ? is_own : !keygate_is_older(&status, &latest);
    if (!is_better || !keygate_is_login(listener)) {
      close(agent);
      continue;
    }
    if (best >= 0) close(best);
    best = agent;
    best_is_own = is_own;
    latest = status;
  }
  return best;
}

// `path` is the caller's SSH_AUTH_SOCK. A live one is the user's choice, and is kept, except in a pane
// of tmux or screen. That has the socket of the login that began it, which may be hung.
static inline int keygate_connect_to_login(const struct passwd *user, const char *path) {
  char in_home[PATH_MAX];
  snprintf(in_home, sizeof in_home, "%s/.ssh/agent/s.*.sshd.*", user->pw_dir);
  // The places of sshd before OpenSSH 10.1 and since, of Dropbear, and of Tailscale.
  const char *patterns[] = {"/tmp/ssh-*/agent.*", in_home, "/tmp/dropbear-*/auth-*",
                            "/tmp/auth-agent*/listener.sock"};
  const size_t count = sizeof patterns / sizeof *patterns;
  int is_in_pane = keygate_callers_variable("TMUX=") || keygate_callers_variable("STY=");
  int is_over_ssh = keygate_callers_variable("SSH_CONNECTION=") != NULL;
  int is_usual = 0;
  for (size_t index = 0; path && index < count; index++) {
    if (fnmatch(patterns[index], path, FNM_PATHNAME) == 0) is_usual = 1;
  }

  pid_t listener;
  int named = path ? keygate_connect_to_socket_of(user->pw_uid, path, &listener) : -1;
  if (named >= 0 && !(is_in_pane && is_usual)) return named;
  int is_dead = path && named < 0 && (errno == ENOENT || errno == ECONNREFUSED);
  // A pane that a login with no forwarding began has no socket at all.
  int wants_other = is_in_pane ? is_usual || is_over_ssh : is_dead && is_over_ssh;
  if (!wants_other) return -1;

  glob_t sockets = {0};
  for (size_t index = 0; index < count; index++) {
    glob(patterns[index], index == 0 ? 0 : GLOB_APPEND, NULL, &sockets);
  }
  int latest = keygate_connect_to_latest(user->pw_uid, &sockets, !is_in_pane);
  globfree(&sockets);
  if (latest < 0) return named;
  if (named >= 0) close(named);
  return latest;
}

// Returns a connected socket, or -1. Files are reached with the rights of `id`, on this thread only.
static inline int keygate_connect_to_forwarded_agent(uid_t id) {
  const char *path = keygate_callers_variable("SSH_AUTH_SOCK=");
  if (path && !*path) path = NULL;
  char storage[16384];
  struct passwd entry, *user = NULL;
  if (getpwuid_r(id, &entry, storage, sizeof storage, &user) != 0 || !user) return -1;

  gid_t own_group = (gid_t)setfsgid(user->pw_gid);
  uid_t own_user = (uid_t)setfsuid(id);
  // It reports no failure, but returns the value that it found.
  int agent = (uid_t)setfsuid(id) == id ? keygate_connect_to_login(user, path) : -1;
  setfsuid(own_user);
  setfsgid(own_group);
  return agent;
}
