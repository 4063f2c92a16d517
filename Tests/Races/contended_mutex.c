// Swift's Mutex changes hands, when contended, in a library that ThreadSanitizer cannot see, so
// guarded accesses look like races. The linker routes those two calls through here.
#include <sanitizer/tsan_interface.h>
#include <stdint.h>

#define METHOD __attribute__((swiftcall))
#define SELF __attribute__((swift_context))
#define LOCK "$s15Synchronization12_MutexHandleV9_lockSlowyys6UInt32VF"
#define UNLOCK "$s15Synchronization12_MutexHandleV11_unlockSlowyyF"

// Weak, because this is linked into keygate-wrapper too, which has no Swift in it.
#define WEAK __attribute__((weak))
WEAK METHOD void real_lock(uint32_t thread, SELF void *mutex) __asm__("__real_" LOCK);
WEAK METHOD void real_unlock(SELF void *mutex) __asm__("__real_" UNLOCK);
METHOD void lock(uint32_t thread, SELF void *mutex) __asm__("__wrap_" LOCK);
METHOD void unlock(SELF void *mutex) __asm__("__wrap_" UNLOCK);

METHOD void lock(uint32_t thread, SELF void *mutex) {
  real_lock(thread, mutex);
  __tsan_acquire(mutex);
}

METHOD void unlock(SELF void *mutex) {
  __tsan_release(mutex);
  real_unlock(mutex);
}
