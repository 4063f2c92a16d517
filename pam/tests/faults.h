// Makes one of the module's calls, or one allocation anywhere, fail.
#include <stdbool.h>

extern struct faults {
  int call;        // the call that fails, counting from 1; 0 for none
  int error;       // its errno
  int allocation;  // the allocation that fails, counting from 1; 0 for none
  bool hurry;      // every finite poll(2) is cut short, as if its time had passed
  int seconds_ahead;  // added to the clock
  const char *hit; // set to the name of what failed
  bool leaky;      // set if the module waits with a descriptor that would survive exec
} faults;
