// What a wrapper decides about a call. keygate-wrapper and keygate share it, so they always agree.
// `arguments` is always the list after the program's name, and ends in NULL.

#include <stdbool.h>
#include <stdint.h>

// A file of this name marks a folder of wrappers.
#define WRAPPER_MARKER ".keygate-wrappers"
// The file, in that folder, that holds the latest `wrapper_call`s.
#define WRAPPER_CALLS ".keygate-calls"

// Whether a --match pattern gates the arguments.
bool wrapper_pattern_matches(const char *pattern, char *const *arguments);

enum { WRAPPER_MAX_SHIMS = 4, WRAPPER_MAX_PATH = 4096 };

// A call that was handed to what may be a version manager's shim. A shim takes the wrapper for the
// real program and hands the call back, and this is how the wrapper knows it again.
struct wrapper_call {
  int64_t process, process_start;
  int64_t handed_over;  // seconds since boot
  uint32_t checksum;    // of the name, the arguments and the current folder
  uint8_t is_approved;
  uint8_t restarts;     // how often it has come back and been taken for a new call
  uint8_t went_to_shim_folder;
  uint8_t shim_count;
  struct { uint64_t device, inode; } shims[WRAPPER_MAX_SHIMS];
};

// Whether the folder's name says that it holds shims, as pyenv's, rbenv's, asdf's and mise's do.
bool wrapper_is_in_shim_folder(const char *path);

// The program that a call goes to.
struct wrapper_target {
  char path[WRAPPER_MAX_PATH];
  // Whether its first argument must be its path, in place of the one that the caller gave.
  bool is_named_by_path;
  bool may_be_shim;
  struct wrapper_call call;
};

// Finds the program `name` on PATH, past wrappers and past shims that have handed this call back.
// `wrapper` is the wrapper's path. Returns 0, ENOENT, or ELOOP when only such shims are left.
int wrapper_find_target(const char *wrapper, const char *name, const char *called_as,
                        char *const *arguments, struct wrapper_target *target);

// Records the call, if the target may hand it back. Call it just before `process` execs the target.
void wrapper_hand_over(const char *wrapper, const struct wrapper_target *target, int process);
