// Passing a descriptor over a socket, whose macros Swift cannot call. Each goes with one byte.
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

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
  int descriptor;
  if (!CMSG_FIRSTHDR(&message) || passed.header.cmsg_type != SCM_RIGHTS ||
      passed.header.cmsg_len != CMSG_LEN(sizeof descriptor)) {
    errno = EPROTO;
    return -1;
  }
  memcpy(&descriptor, CMSG_DATA(&passed.header), sizeof descriptor);
  return descriptor;
}
