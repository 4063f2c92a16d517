// Swift's Glibc module leaves out statfs.
#include <linux/magic.h>
#include <stdbool.h>
#include <sys/vfs.h>

// Whether the files under `path` are kept in memory, and on no disk.
static inline bool keygate_is_in_memory(const char *path) {
  struct statfs system;
  return statfs(path, &system) == 0 && (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}
