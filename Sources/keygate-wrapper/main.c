// A wrapper is a copy of this program with its rules appended; docs/reference/formats.md has the layout.
// A call that is gated, or gets secrets, goes to `keygate exec`. Any other goes straight to the program.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "wrapper.h"

#define FOOTER_START "keygate wrapper 2 "
enum { FOOTER_SIZE = sizeof FOOTER_START "00000000\n" - 1, MAX_RULES_SIZE = 1 << 20 };
// As `keygate exec` exits.
enum { FAILED = 125, CANNOT_RUN = 126, NOT_FOUND = 127 };

// Fields of the form key=value, each ending in a NUL. An empty one follows the last.
static const char *rules;

static _Noreturn void fail(int status, const char *subject, const char *problem, const char *hint) {
  dprintf(STDERR_FILENO, "keygate: error: %s %s.\nkeygate: hint: %s\n", subject, problem, hint);
  _exit(status);
}

// Reads them from the running file, which a new `keygate wrap` cannot change.
static const char *read_rules(void) {
  int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  off_t footer_offset = lseek(file, 0, SEEK_END) - FOOTER_SIZE;
  char footer[FOOTER_SIZE + 1] = {0};
  if (pread(file, footer, FOOTER_SIZE, footer_offset) != FOOTER_SIZE) return NULL;
  if (strncmp(footer, FOOTER_START, strlen(FOOTER_START)) != 0) return NULL;
  long size = atol(footer + strlen(FOOTER_START));
  char *fields = size > 0 && size <= MAX_RULES_SIZE ? calloc((size_t)size + 2, 1) : NULL;
  if (!fields || pread(file, fields, (size_t)size, footer_offset - size) != size) return NULL;
  close(file);
  return fields;
}

// The value of the first field that starts with `key`, after the value `previous` if there is one.
static const char *next_value(const char *key, const char *previous) {
  const char *field = previous ? previous + strlen(previous) + 1 : rules;
  for (; *field; field += strlen(field) + 1)
    if (strncmp(field, key, strlen(key)) == 0) return field + strlen(key);
  return NULL;
}

static bool is_gated(char *const *arguments) {
  for (const char *word = NULL; (word = next_value("when=", word));)
    for (char *const *argument = arguments; *argument; argument++)
      if (strcmp(*argument, word) == 0) return true;
  for (const char *pattern = NULL; (pattern = next_value("match=", pattern));)
    if (wrapper_pattern_matches(pattern, arguments)) return true;
  return !next_value("when=", NULL) && !next_value("match=", NULL);
}

// How to delete this wrapper with no keygate to do it. Its path is shown only if it is plain text.
static const char *removal_hint(const char *start, const char *wrapper) {
  const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-@";
  char *hint;
  int length = wrapper[strspn(wrapper, plain)]
                   ? asprintf(&hint, "%s, or delete the wrapper from KeyGate's bin folder.", start)
                   : asprintf(&hint, "%s, or delete the wrapper with `rm %s`.", start, wrapper);
  return length < 0 ? start : hint;
}

static _Noreturn void ask_keygate(const char *keygate, const char *wrapper, int count,
                                  char **words) {
  const char *start[] = {"keygate", "exec", "--via", wrapper, "--"};
  char **command = calloc(sizeof start + ((size_t)count + 1) * sizeof *words, 1);
  if (!command) fail(FAILED, "The wrapper", "ran out of memory", "Try again.");
  memcpy(mempcpy(command, start, sizeof start), words, (size_t)count * sizeof *words);
  execv(keygate, command);

  // It has moved. A relative folder could be anybody's, so only the others are tried.
  char *folders = getenv("PATH") ? strdup(getenv("PATH")) : NULL;
  for (char *folder, *path; (folder = strsep(&folders, ":"));)
    if (folder[0] == '/' && asprintf(&path, "%s/keygate", folder) > 0) execv(path, command);
  fail(FAILED, "This call needs approval,",
       "but keygate cannot be run. This wrapper is left from a KeyGate that was uninstalled",
       removal_hint("Install KeyGate again", wrapper));
}

int main(int count, char **words) {
  const char *wrapper = (const char *)getauxval(AT_EXECFN);
  rules = read_rules();
  const char *name = rules ? next_value("name=", NULL) : NULL;
  const char *keygate = rules ? next_value("keygate=", NULL) : NULL;
  if (count < 1 || !wrapper || !name || !keygate)
    fail(FAILED, "This wrapper", "cannot read its rules",
         "Make one with `keygate wrap NAME`, and check that /proc is mounted.");

  struct wrapper_target target;
  int failure = wrapper_find_target(wrapper, name, words[0], words + 1, &target);
  if (failure)
    fail(NOT_FOUND, name,
         failure == ELOOP
             ? "is not on PATH, apart from its wrapper and a shim that leads back to it"
             : "is not on PATH, apart from its wrapper",
         access(keygate, X_OK) == 0 ? "Install it, or remove the wrapper with `keygate unwrap`."
                                    : removal_hint("Install it", wrapper));
  bool needs_keygate = next_value("secrets=", NULL) || is_gated(words + 1);
  if (needs_keygate && !target.call.is_approved) ask_keygate(keygate, wrapper, count, words);

  if (target.is_named_by_path) words[0] = target.path;
  wrapper_hand_over(wrapper, &target, getpid());
  // The path holds a slash, so nothing is searched; a script with no #! goes to the shell.
  execvp(target.path, words);
  int status = errno == ENOENT ? NOT_FOUND : CANNOT_RUN;
  char problem[128];
  snprintf(problem, sizeof problem, "cannot be run: %m");
  fail(status, name, problem, "Check that it is an executable file, and any #! line.");
}
