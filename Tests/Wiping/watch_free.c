// Preloaded into keygate, it reports each block of memory that is freed with a secret still in it.
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <unistd.h>

void __libc_free(void *block);

static int holds(void *block, const char *text) {
  return memmem(block, malloc_usable_size(block), text, strlen(text)) != NULL;
}

static int holds_identity(void *block) {
  static const char prefix[] = "AGE-SECRET-KEY-1";
  char *found = memmem(block, malloc_usable_size(block), prefix, sizeof prefix - 1);
  // The bare prefix is no secret: an identity has 58 more characters.
  return found && strnlen(found, (char *)block + malloc_usable_size(block) - found) >= 74;
}

void free(void *block) {
  static const char report[] = "freed unwiped\n";
  if (block && strcmp(program_invocation_short_name, "keygate") == 0 &&
      (holds(block, "canary") || holds_identity(block))) {
    if (write(STDERR_FILENO, report, sizeof report - 1) < 0) _exit(99);
  }
  __libc_free(block);
}
