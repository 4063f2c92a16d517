// struct uhid_event is a packed union of 4 KiB arrays, which Swift cannot fill in.
#include <errno.h>
#include <linux/uhid.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

static inline bool keygate_uhid_write(int fd, const struct uhid_event *event) {
  return write(fd, event, sizeof *event) == (ssize_t)sizeof *event;
}

static inline bool keygate_uhid_create(int fd, const uint8_t *name, size_t name_size,
                                       uint32_t vendor, uint32_t product,
                                       const uint8_t *descriptor, uint8_t descriptor_size) {
  struct uhid_event event;
  memset(&event, 0, sizeof event);
  event.type = UHID_CREATE2;
  size_t room = sizeof event.u.create2.name - 1;
  memcpy(event.u.create2.name, name, name_size < room ? name_size : room);
  memcpy(event.u.create2.rd_data, descriptor, descriptor_size);
  event.u.create2.rd_size = descriptor_size;
  event.u.create2.bus = BUS_USB;
  event.u.create2.vendor = vendor;
  event.u.create2.product = product;
  return keygate_uhid_write(fd, &event);
}

static inline void keygate_uhid_destroy(int fd) {
  struct uhid_event event;
  memset(&event, 0, sizeof event);
  event.type = UHID_DESTROY;
  keygate_uhid_write(fd, &event);
}

static inline void keygate_uhid_input(int fd, const uint8_t *report, size_t size) {
  struct uhid_event event;
  memset(&event, 0, sizeof event);
  event.type = UHID_INPUT2;
  event.u.input2.size = size < UHID_DATA_MAX ? size : UHID_DATA_MAX;
  memcpy(event.u.input2.data, report, event.u.input2.size);
  keygate_uhid_write(fd, &event);
}

// Reads one event. True if it was an output report, whose 64 bytes are then in `report`.
static inline bool keygate_uhid_output(int fd, uint8_t *report) {
  struct uhid_event event, reply;
  memset(&event, 0, sizeof event);
  memset(&reply, 0, sizeof reply);
  if (read(fd, &event, sizeof event) <= 0) return false;
  switch (event.type) {
  case UHID_OUTPUT:
    // hidraw passes the report number on, even when it is zero.
    if (event.u.output.size != 64 && event.u.output.size != 65) return false;
    memcpy(report, event.u.output.data + (event.u.output.size - 64), 64);
    return true;
  // A key has no feature reports, and the kernel would wait five seconds to be told so.
  case UHID_GET_REPORT:
    reply.type = UHID_GET_REPORT_REPLY;
    reply.u.get_report_reply.id = event.u.get_report.id;
    reply.u.get_report_reply.err = EIO;
    keygate_uhid_write(fd, &reply);
    return false;
  case UHID_SET_REPORT:
    reply.type = UHID_SET_REPORT_REPLY;
    reply.u.set_report_reply.id = event.u.set_report.id;
    reply.u.set_report_reply.err = EIO;
    keygate_uhid_write(fd, &reply);
    return false;
  default:
    return false;
  }
}
