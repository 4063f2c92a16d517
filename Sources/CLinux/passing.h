// Passing a descriptor over a socket, whose macros Swift cannot call. Each goes with one byte.
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union keygate_passed {
  struct cmsghdr header;
  char room[CMSG_SPACE(sizeof(int))];
};

static inline ssize_t keygate_send_descriptor(int socket, int descriptor) {
  char byte = 0;
  struct iovec part = {&byte, 1};
  union keygate_passed passed;
  memset(&passed, 0, sizeof passed);
  passed.header.cmsg_len = CMSG_LEN(sizeof descriptor);
  passed.header.cmsg_level = SOL_SOCKET;
  passed.header.cmsg_type = SCM_RIGHTS;
  memcpy(CMSG_DATA(&passed.header), &descriptor, sizeof descriptor);
  struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = &passed, .msg_controllen = sizeof passed};
  return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static inline int keygate_receive_descriptor(int socket) {
  char byte;
  struct iovec part = {&byte, 1};
  union keygate_passed passed;
  struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = &passed, .msg_controllen = sizeof passed};
  if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) < 0) return -1;
  // The room that is rounded up for one descriptor can hold two.
  int descriptors[sizeof passed.room / sizeof(int)];
  size_t count = 0;
  if (CMSG_FIRSTHDR(&message) && passed.header.cmsg_type == SCM_RIGHTS) {
    count = (passed.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
    memcpy(descriptors, CMSG_DATA(&passed.header), count * sizeof(int));
  }
  if (count == 1) return descriptors[0];
  while (count > 0) close(descriptors[--count]);
  errno = EPROTO;
  return -1;
}
