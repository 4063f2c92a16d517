// Types for the PAM parts whose own headers a build of KeyGate does without.
#include <sys/types.h>

// struct ucred, which glibc declares only under _GNU_SOURCE.
struct keygate_peer { pid_t pid; uid_t uid; gid_t gid; };

// libpam's conversation. libpam itself is loaded at run time.
struct keygate_pam_message { int style; const char *text; };
struct keygate_pam_response { char *text; int unused; };
struct keygate_pam_conv {
  int (*converse)(int, const struct keygate_pam_message **, struct keygate_pam_response **, void *);
  void *context;
};
