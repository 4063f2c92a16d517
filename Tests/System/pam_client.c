// A PAM client with no privilege of its own, as screen lockers are.
//
//   pam-client SERVICE USER [HOST]              authenticates, and prints "result: CODE"
//   pam-client SERVICE USER HOST COMMAND...     runs COMMAND in a session, as sshd does

#include <security/pam_appl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int converse(int count, const struct pam_message **messages, struct pam_response **replies,
                    void *context) {
  (void)context;
  if (!(*replies = calloc((size_t)count, sizeof **replies))) return PAM_BUF_ERR;
  for (int i = 0; i < count; i++) {
    char line[256];
    puts(messages[i]->msg);
    fflush(stdout);
    if (messages[i]->msg_style == PAM_PROMPT_ECHO_OFF && fgets(line, sizeof line, stdin))
      (*replies)[i].resp = strndup(line, strcspn(line, "\n"));
  }
  return PAM_SUCCESS;
}

static const char *name_of(int result) {
#define NAMED(code) case PAM_##code: return #code
  switch (result) {
    NAMED(SUCCESS); NAMED(AUTH_ERR); NAMED(MAXTRIES); NAMED(AUTHINFO_UNAVAIL);
    NAMED(USER_UNKNOWN); NAMED(CONV_ERR); NAMED(PERM_DENIED); NAMED(SYSTEM_ERR);
    default: return pam_strerror(NULL, result);
  }
}

int main(int argc, char **argv) {
  const struct pam_conv conversation = {converse, NULL};
  pam_handle_t *pam;
  if (argc < 3 || pam_start(argv[1], argv[2], &conversation, &pam) != PAM_SUCCESS) return 2;
  if (argc > 3) pam_set_item(pam, PAM_RHOST, argv[3]);

  int result = argc > 4 ? pam_open_session(pam, 0) : pam_authenticate(pam, 0);
  if (argc > 4 && result == PAM_SUCCESS) {
    if (fork() == 0) execvp(argv[4], argv + 4), _exit(127);
    wait(NULL);
    pam_close_session(pam, 0);
  }
  printf("result: %s\n", name_of(result));
  pam_end(pam, result);
  return result != PAM_SUCCESS;
}
