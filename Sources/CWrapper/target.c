// Finding the real program behind a wrapper.
//
// A call's record is in a file, because the program must get its environment and descriptors as the
// caller left them.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "wrapper.h"

enum {
  RECORD_SLOTS = 512,
  SHIM_SECONDS = 10,  // a shim hands a call back sooner than this
  SHIM_DEPTH = 4,     // and through fewer processes than this
  MAX_SHIM_RESTARTS = 2,
  MAX_OTHER_RESTARTS = 100,
};

// Makes the path of `name` in the folder where `file` really is.
static bool sibling_of(const char *file, const char *name, char sibling[PATH_MAX]) {
  if (!realpath(file, sibling)) return false;
  char *end = strrchr(sibling, '/') + 1;
  size_t room = PATH_MAX - (size_t)(end - sibling);
  return (size_t)snprintf(end, room, "%s", name) < room;
}

static bool is_wrapper(const char *file) {
  char marker[PATH_MAX];
  return sibling_of(file, WRAPPER_MARKER, marker) && access(marker, F_OK) == 0;
}

static int open_records(const char *wrapper, int flags) {
  char path[PATH_MAX];
  return sibling_of(wrapper, WRAPPER_CALLS, path) ? open(path, flags | O_CLOEXEC | O_NOFOLLOW) : -1;
}

static off_t slot_of(int64_t process) {
  return (off_t)(process % RECORD_SLOTS) * (off_t)sizeof(struct wrapper_call);
}

static int64_t seconds_since_boot(void) {
  struct timespec time = {0};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec;
}

// Process ids get reused. Start times do not.
static bool read_process(int64_t process, int64_t *parent, int64_t *start) {
  char path[64];
  char status[1024] = {0};
  snprintf(path, sizeof path, "/proc/%lld/stat", (long long)process);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  ssize_t count = read(file, status, sizeof status - 1);
  close(file);
  // The name can hold anything, so the fields are counted from its last bracket.
  const char *field = count > 0 ? strrchr(status, ')') : NULL;
  for (int number = 3; field && number <= 22; number++) {
    field = strchr(field + 1, ' ');
    if (field && number == 4) *parent = atoll(field);
    if (field && number == 22) *start = atoll(field);
  }
  return field != NULL;
}

// FNV-1a. It tells calls apart, and is too short to give their arguments away.
static uint32_t add_to_checksum(uint32_t sum, const char *text) {
  do sum = (sum ^ (uint8_t)*text) * 16777619;
  while (*text++);
  return sum;
}

static uint32_t checksum_of(const char *name, char *const *arguments) {
  char folder[PATH_MAX];
  uint32_t sum = add_to_checksum(2166136261, getcwd(folder, sizeof folder) ? folder : "");
  sum = add_to_checksum(sum, name);
  for (; *arguments; arguments++) sum = add_to_checksum(sum, *arguments);
  return sum;
}

bool wrapper_is_in_shim_folder(const char *path) {
  return fnmatch("*/*shims/*", path, 0) == 0 || fnmatch("*/shim/*", path, 0) == 0;
}

// The record that this process, or one just above it, left for this very call. Else a new one.
static struct wrapper_call recall(const char *wrapper, uint32_t checksum) {
  struct wrapper_call call = {.checksum = checksum};
  int records = open_records(wrapper, O_RDONLY);
  if (records < 0) return call;
  int64_t process = getpid();
  int64_t parent = 0;
  int64_t start = 0;
  for (int depth = 0; depth < SHIM_DEPTH && read_process(process, &parent, &start); depth++) {
    struct wrapper_call record;
    bool is_whole = pread(records, &record, sizeof record, slot_of(process)) == sizeof record;
    if (is_whole && record.process == process && record.process_start == start &&
        record.checksum == checksum && record.shim_count <= WRAPPER_MAX_SHIMS &&
        (uint64_t)seconds_since_boot() - (uint64_t)record.handed_over <= SHIM_SECONDS) {
      call = record;
      break;
    }
    process = parent;
  }
  close(records);
  return call;
}

static bool has_handed_back(const struct stat *file, const struct wrapper_call *call) {
  for (int i = 0; i < call->shim_count; i++)
    if (call->shims[i].device == file->st_dev && call->shims[i].inode == file->st_ino) return true;
  return false;
}

// Fills in the target's path, and `file`, from the first fit program on PATH.
static bool search(const char *wrapper, const char *name, struct wrapper_target *target,
                   struct stat *file) {
  struct stat own = {0};
  stat(wrapper, &own);
  const char *folders = getenv("PATH");
  if (!folders) folders = "/usr/local/bin:/usr/bin:/bin";
  for (const char *folder = folders, *end; folder; folder = *end ? end + 1 : NULL) {
    end = strchrnul(folder, ':');
    int length = snprintf(target->path, sizeof target->path, "%.*s%s/%s", (int)(end - folder),
                          folder, end == folder ? "." : "", name);
    if ((size_t)length >= sizeof target->path || stat(target->path, file) != 0) continue;
    if (!S_ISREG(file->st_mode) || access(target->path, X_OK) != 0) continue;
    if (file->st_dev == own.st_dev && file->st_ino == own.st_ino) continue;
    if (!is_wrapper(target->path) && !has_handed_back(file, &target->call)) return true;
  }
  return false;
}

static bool is_compiled(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return true;
  char magic[4];
  bool is_elf = read(file, magic, sizeof magic) == 4 && memcmp(magic, "\177ELF", 4) == 0;
  close(file);
  return is_elf;
}

// Some programs search PATH for their first argument to find their own files, and would find the
// wrapper. In the system's folders that is compilers and Python; elsewhere, any with a lib folder.
static bool finds_itself_by_name(const char *name, const char *path) {
  const char *const programs[] = {"python*", "pypy*", "cc",    "c++",
                                  "*cpp*",   "*gcc*", "*g++*", "*gfortran*"};
  for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
    if (fnmatch(programs[i], name, 0) == 0) return true;
  char library[PATH_MAX];
  if (!sibling_of(path, "../lib", library) || access(library, F_OK) != 0) return false;
  return fnmatch("/usr/*bin/../lib", library, FNM_PATHNAME) != 0 &&
         fnmatch("/*bin/../lib", library, FNM_PATHNAME) != 0;
}

// Makes `call` a new call, which starts from the top of PATH and needs its own approval.
static bool restart(struct wrapper_call *call) {
  int limit = call->went_to_shim_folder ? MAX_SHIM_RESTARTS : MAX_OTHER_RESTARTS;
  if (call->restarts >= limit) return false;
  // A program that restarts itself now and then is in no loop.
  bool is_quick = call->went_to_shim_folder || seconds_since_boot() - call->handed_over <= 1;
  uint8_t restarts = is_quick ? call->restarts + 1 : 0;
  *call = (struct wrapper_call){.checksum = call->checksum, .restarts = restarts};
  return true;
}

int wrapper_find_target(const char *wrapper, const char *name, const char *called_as,
                        char *const *arguments, struct wrapper_target *target) {
  struct wrapper_call *call = &target->call;
  struct stat file;
  *call = recall(wrapper, checksum_of(name, arguments));
  // A script that starts another copy of itself is no shim, unless its folder says so.
  bool is_own_child =
      call->shim_count > 0 && call->process != getpid() && !call->went_to_shim_folder;
  if (is_own_child || !search(wrapper, name, target, &file)) {
    if (call->shim_count == 0) return ENOENT;
    if (!restart(call)) return ELOOP;
    if (!search(wrapper, name, target, &file)) return ENOENT;
  }
  target->is_named_by_path = strchr(called_as, '/') || finds_itself_by_name(name, target->path);
  call->went_to_shim_folder = wrapper_is_in_shim_folder(target->path);
  target->may_be_shim = call->went_to_shim_folder || !is_compiled(target->path);
  if (target->may_be_shim && call->shim_count < WRAPPER_MAX_SHIMS) {
    call->shims[call->shim_count].device = file.st_dev;
    call->shims[call->shim_count].inode = file.st_ino;
    call->shim_count++;
  }
  return 0;
}

void wrapper_hand_over(const char *wrapper, const struct wrapper_target *target, int process) {
  struct wrapper_call call = target->call;
  int64_t parent;
  call.process = process;
  call.handed_over = seconds_since_boot();
  if (!target->may_be_shim || !read_process(call.process, &parent, &call.process_start)) return;
  int records = open_records(wrapper, O_WRONLY);
  if (records < 0) return;
  // Best effort: without the record, a call that comes back is treated as a new one.
  (void)!pwrite(records, &call, sizeof call, slot_of(call.process));
  close(records);
}
