#include "arguments.h"

static char *const *saved;

// glibc gives every constructor the arguments of main.
__attribute__((constructor)) static void save_arguments(int count, char *const *arguments) {
  if (count > 0) saved = arguments;
}

char *const *keygate_arguments(void) { return saved; }
