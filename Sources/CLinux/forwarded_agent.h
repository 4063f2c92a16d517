// Finds the agent socket that sshd forwards for a login. The PAM module and keygate both use it.
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <pwd.h>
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

// Only a socket that `user` listens on will do. Any other could take this process for root.
static inline int keygate_connect_to_socket_of(uid_t user, const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  if (strlen(path) >= sizeof address.sun_path) return -1;
  memcpy(address.sun_path, path, strlen(path));
  int agent = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (agent < 0) return -1;
  struct { pid_t pid; uid_t uid; gid_t gid; } peer;
  socklen_t size = sizeof peer;
  if (connect(agent, (struct sockaddr *)&address, sizeof address) == 0 &&
      getsockopt(agent, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == user) {
    return agent;
  }
  close(agent);
  return -1;
}

static inline int keygate_is_older(const struct stat *first, const struct stat *second) {
  if (first->st_mtim.tv_sec != second->st_mtim.tv_sec) return first->st_mtim.tv_sec < second->st_mtim.tv_sec;
  return first->st_mtim.tv_nsec < second->st_mtim.tv_nsec;
}

// The latest of the user's sockets that match `pattern` and are alive.
static inline int keygate_connect_to_latest(uid_t user, const char *pattern) {
  glob_t found;
  if (glob(pattern, 0, NULL, &found) != 0) return -1;
  int agent = -1;
  struct stat latest = {0};
  for (size_t index = 0; index < found.gl_pathc; index++) {
    struct stat status;
    if (lstat(found.gl_pathv[index], &status) != 0 || status.st_uid != user) continue;
    if (keygate_is_older(&status, &latest)) continue;
    int later = keygate_connect_to_socket_of(user, found.gl_pathv[index]);
    if (later < 0) continue;
    if (agent >= 0) close(agent);
    agent = later;
    latest = status;
  }
  globfree(&found);
  return agent;
}

// A pane of tmux or screen keeps the socket of the login that began it, which may be gone or hung.
static inline int keygate_connect_to_login(const struct passwd *user, const char *path) {
  // sshd's place for its sockets before OpenSSH 10.1, and since.
  char in_home[PATH_MAX];
  snprintf(in_home, sizeof in_home, "%s/.ssh/agent/s.*.sshd.*", user->pw_dir);
  const char *patterns[] = {"/tmp/ssh-*/agent.*", in_home};
  int is_in_pane = keygate_callers_variable("TMUX=") || keygate_callers_variable("STY=");
  // A pane that a login with no forwarding began has no socket at all.
  int wants_any = !path && keygate_callers_variable("SSH_CONNECTION=");
  for (int index = 0; is_in_pane && index < 2; index++) {
    if (!wants_any && (!path || fnmatch(patterns[index], path, FNM_PATHNAME) != 0)) continue;
    int agent = keygate_connect_to_latest(user->pw_uid, patterns[index]);
    if (agent >= 0) return agent;
  }
  return path ? keygate_connect_to_socket_of(user->pw_uid, path) : -1;
}

// Returns a connected socket, or -1. Files are reached with the rights of `id`, on this thread only.
static inline int keygate_connect_to_forwarded_agent(uid_t id) {
  const char *path = keygate_callers_variable("SSH_AUTH_SOCK=");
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
