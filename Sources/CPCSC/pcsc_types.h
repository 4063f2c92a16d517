// The types of the calls that KeyGate makes to libpcsclite.so.1. It is loaded at run time, so
// building needs none of its headers. On Linux, PC/SC's DWORD is an unsigned long.

typedef struct {
  const char *reader;
  void *user_data;
  unsigned long known_state;
  unsigned long state;
  unsigned long atr_length;
  unsigned char atr[33];
} pcsc_reader_state;

typedef struct {
  unsigned long protocol;
  unsigned long length;
} pcsc_io_request;

typedef long (*pcsc_establish_context)(unsigned long scope, const void *reserved,
                                       const void *also_reserved, long *context);
typedef long (*pcsc_release_context)(long context);
typedef long (*pcsc_list_readers)(long context, const char *groups, char *names,
                                  unsigned long *length);
typedef long (*pcsc_get_status_change)(long context, unsigned long milliseconds,
                                       pcsc_reader_state *readers, unsigned long count);
typedef long (*pcsc_connect)(long context, const char *reader, unsigned long sharing,
                             unsigned long protocols, long *card, unsigned long *protocol);
typedef long (*pcsc_reconnect)(long card, unsigned long sharing, unsigned long protocols,
                               unsigned long initialization, unsigned long *protocol);
typedef long (*pcsc_begin_transaction)(long card);
typedef long (*pcsc_transmit)(long card, const pcsc_io_request *request,
                              const unsigned char *command, unsigned long command_length,
                              pcsc_io_request *response, unsigned char *reply,
                              unsigned long *reply_length);
typedef long (*pcsc_disconnect)(long card, unsigned long disposition);
