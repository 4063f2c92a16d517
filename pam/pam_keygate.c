// pam_keygate.so relays between a PAM conversation and keygated, which makes every decision.
//
// It runs inside other programs, some threaded, some setuid, some sandboxed. So it has no
// threads, forks or mutable globals. Without the option `remote` or `keyring` it reads no
// environment variable, and no file apart from the C library's lookup of the account.
// Sources/KeyGatePAMService/Frames is the other end; keygated(8) describes the frames.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "../Sources/CForwardedAgent/forwarded_agent.h"
#include "../Sources/CLinux/passing.h"

#define SOCKET_PATH "/run/keygate/socket"
#define GAVE_UP "keygate_gave_up"
#define KEYRING_STAGE "keygate_keyring_stage"
#define PIN_MARK "pin:"

enum { VERSION = 1, HEADER_SIZE = 4, MAX_PAYLOAD = 512, MAX_FRAMES = 32, MAX_COMMAND = 4096 };
// In seconds. SLACK is what the service gets on top of the wait for the key, to start and answer.
enum { USUAL_TIMEOUT = 30, MAX_TIMEOUT = 3600, SLACK = 10, MAX_MESSAGE_WAIT = 120 };
enum { QT_CHECK_MILLISECONDS = 200 };

enum kind {
  REQUEST = 1, ANSWER, ACCEPTED, INFO, ERROR, PROMPT, VERDICT, ACCOUNT_REQUEST, COMMAND, AGENT,
  PASSWORD = 12,
};
enum request_flag { IS_REMOTE = 1, FORWARDS = 2, WANTS_PASSWORD = 4 };
enum policy { CONFIGURED, TOUCH, VERIFY, FINGERPRINT };
enum manner { CONVERSING, WITHOUT_PIN, WITH_PIN, IN_PARALLEL };
enum placement { PLAIN, LOCKER, LOCKER_IF_KNOWN, PARALLEL };
// How far a line with the option `keyring` got, for the lines with `if=` that follow it.
enum stage { STAGE_NONE, STAGE_GRANTED, STAGE_UNSEALED };
// Zero is no verdict, so that zeroed memory grants nothing.
enum verdict {
  GRANTED = 1, DENIED, LOCKED_OUT, UNAVAILABLE, TIMED_OUT,
  NOT_ENROLLED, UNKNOWN_USER, FORBIDDEN, NO_ANSWER,
};

struct options {
  enum policy policy;
  enum placement placement;
  unsigned timeout;  // 0 leaves it to the service's settings
  enum stage condition;  // the value of `if=`
  bool nouserok, second_factor, remote, keyring;
};

struct frame {
  uint8_t kind;
  size_t length;
  uint8_t payload[MAX_PAYLOAD + 1];  // always followed by a NUL
};

struct exchange {
  pam_handle_t *pam;
  struct options options;
  int socket, interrupts;
  int agent;  // polkit's channel to its dialog, or -1
  enum manner manner;
  const char *pin;  // what followed PIN_MARK in a locker's text, until it is sent
  char password[MAX_PAYLOAD];  // the login password, if the service has unsealed it
  uint8_t verdict;
  bool wants_password, fails_messages, never_prompts, interrupted, gave_up;
};

// Reads 45, 45s, 5m or 1h. Returns 0 for anything else.
static unsigned parse_duration(const char *text) {
  unsigned seconds = 0;
  for (; *text >= '0' && *text <= '9' && seconds <= MAX_TIMEOUT; text++)
    seconds = seconds * 10 + (unsigned)(*text - '0');
  if (strcmp(text, "m") == 0) seconds *= 60;
  else if (strcmp(text, "h") == 0) seconds *= 3600;
  else if (*text && strcmp(text, "s") != 0) return 0;
  return seconds <= MAX_TIMEOUT ? seconds : 0;
}

static bool parse_option(const char *word, struct options *options) {
  if (strcmp(word, "nouserok") == 0) options->nouserok = true;
  else if (strcmp(word, "second_factor") == 0) options->second_factor = true;
  else if (strcmp(word, "remote") == 0) options->remote = true;
  else if (strcmp(word, "keyring") == 0) options->keyring = true;
  else if (strcmp(word, "if=granted") == 0) options->condition = STAGE_GRANTED;
  else if (strcmp(word, "if=unsealed") == 0) options->condition = STAGE_UNSEALED;
  else if (strcmp(word, "locker") == 0) options->placement = LOCKER;
  else if (strcmp(word, "locker=auto") == 0) options->placement = LOCKER_IF_KNOWN;
  else if (strcmp(word, "parallel") == 0) options->placement = PARALLEL;
  else if (strcmp(word, "policy=touch") == 0) options->policy = TOUCH;
  else if (strcmp(word, "policy=verify") == 0) options->policy = VERIFY;
  else if (strcmp(word, "policy=fingerprint") == 0) options->policy = FINGERPRINT;
  else if (strncmp(word, "timeout=", 8) == 0) return (options->timeout = parse_duration(word + 8));
  else return false;
  return true;
}

// Milliseconds on the clock that poll(2) uses, or -1.
static int64_t now(void) {
  struct timespec time;
  if (clock_gettime(CLOCK_MONOTONIC, &time) != 0) return -1;
  return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static bool connect_to_service(struct exchange *x) {
  const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = SOCKET_PATH};
  const struct timeval limit = {.tv_sec = SLACK};  // bounds connect(2) as well as send(2)
  x->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (x->socket < 0 || setsockopt(x->socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
      TEMP_FAILURE_RETRY(connect(x->socket, (const struct sockaddr *)&address, sizeof address)))
    return false;

  struct ucred peer;
  socklen_t size = sizeof peer;
  if (getsockopt(x->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
  errno = EPERM;
  return size == sizeof peer && peer.uid == 0;
}

// The descriptor fires only where the host blocks SIGINT, as sudo does.
static bool watch_interrupts(struct exchange *x) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGINT);
  x->interrupts = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
  return x->interrupts >= 0;
}

// polkit's helper answers its dialog on stdout. Since polkit 127, Cancel only closes the other end.
static void watch_agent(struct exchange *x, const char *service) {
  struct stat output;
  if (strcmp(service, "polkit-1") == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
      (S_ISSOCK(output.st_mode) || S_ISFIFO(output.st_mode)))
    x->agent = STDOUT_FILENO;
}

static bool send_frame(struct exchange *x, enum kind kind, const void *payload, size_t length) {
  if (length > MAX_PAYLOAD) return false;
  uint8_t bytes[HEADER_SIZE + MAX_PAYLOAD] = {VERSION, (uint8_t)kind, (uint8_t)(length >> 8),
                                              (uint8_t)length};
  memcpy(bytes + HEADER_SIZE, payload, length);
  ssize_t sent = TEMP_FAILURE_RETRY(send(x->socket, bytes, HEADER_SIZE + length, MSG_NOSIGNAL));
  explicit_bzero(bytes, sizeof bytes);
  return sent == (ssize_t)(HEADER_SIZE + length);
}

// QCoreApplication::closingDown(), where the host has Qt. Plasma's locker cannot cancel a parallel
// stack, and on its way out waits for each to end. While it lingers, the screen cannot lock again.
extern bool qt_is_closing_down(void) __asm__("_ZN16QCoreApplication11closingDownEv")
    __attribute__((weak));
static bool is_host_quitting(void) { return qt_is_closing_down && qt_is_closing_down(); }

static bool receive(struct exchange *x, uint8_t *bytes, size_t count, int64_t deadline) {
  while (count > 0) {
    int64_t time = now();
    if (time < 0 || time >= deadline) return false;
    struct pollfd watched[] = {
        {x->socket, POLLIN, 0}, {x->interrupts, POLLIN, 0}, {x->agent, 0, 0}};
    bool watches_qt = x->manner == IN_PARALLEL && qt_is_closing_down;
    int ready = poll(watched, 3, watches_qt ? QT_CHECK_MILLISECONDS : (int)(deadline - time));
    if (ready < 0 && errno == EINTR) continue;
    if (ready < 0) return false;
    if (watched[1].revents || watched[2].revents || (watches_qt && is_host_quitting())) {
      x->interrupted = true;
      return false;
    }
    if (ready == 0 && watches_qt) continue;
    if (ready == 0) return false;
    ssize_t got = recv(x->socket, bytes, count, MSG_DONTWAIT);
    if (got < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (got <= 0) return false;
    bytes += got;
    count -= (size_t)got;
  }
  return true;
}

static bool receive_frame(struct exchange *x, struct frame *frame, unsigned seconds) {
  int64_t start = now(), deadline = start + (int64_t)seconds * 1000;
  uint8_t header[HEADER_SIZE];
  if (start < 0 || !receive(x, header, sizeof header, deadline)) return false;
  frame->kind = header[1];
  frame->length = (size_t)header[2] << 8 | header[3];
  if (header[0] != VERSION || frame->length > MAX_PAYLOAD) return false;
  frame->payload[frame->length] = '\0';
  return receive(x, frame->payload, frame->length, deadline);
}

// The payload with its control characters, C0 and UTF-8's C1, replaced.
static const char *text_of(struct frame *frame) {
  if (frame->length == MAX_PAYLOAD) frame->payload[--frame->length] = '\0';  // PAM_MAX_MSG_SIZE
  for (uint8_t *byte = frame->payload; byte < frame->payload + frame->length; byte++) {
    if (byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] <= 0x9f) byte[0] = byte[1] = '?';
    if (byte[0] < 0x20 || byte[0] == 0x7f) byte[0] = '?';
  }
  return (const char *)frame->payload;
}

// PAM is not told sudo's command, but it is in this process's arguments.
static bool send_command(struct exchange *x) {
  int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (file < 0) return true;
  uint8_t arguments[MAX_COMMAND];
  ssize_t length = TEMP_FAILURE_RETRY(read(file, arguments, sizeof arguments));
  close(file);
  for (ssize_t sent = 0; sent < length; sent += MAX_PAYLOAD) {
    size_t count = (size_t)(length - sent < MAX_PAYLOAD ? length - sent : MAX_PAYLOAD);
    if (!send_frame(x, COMMAND, arguments + sent, count)) return false;
  }
  return true;
}

// The service's sandbox hides the socket, so it is opened here, for whoever started this program.
// The module reads nothing from it.
static bool send_agent(struct exchange *x, const struct passwd *account) {
  uid_t invoker = getuid() == 0 && account ? account->pw_uid : getuid();
  int agent = keygate_connect_to_forwarded_agent(invoker);
  uint8_t follows = agent >= 0;
  bool is_sent = send_frame(x, AGENT, &follows, 1) &&
                 (!follows || keygate_send_descriptor(x->socket, agent) == 1);
  if (follows) close(agent);
  return is_sent;
}

static bool send_request(struct exchange *x, const char *user, const char *service, bool remote) {
  bool forwards = x->options.remote && x->options.placement == PLAIN;
  if (forwards && keygate_callers_variable("SSH_CONNECTION=")) remote = true;
  unsigned flags = 0;
  if (remote) flags |= IS_REMOTE;
  if (forwards) flags |= FORWARDS;
  if (x->wants_password) flags |= WANTS_PASSWORD;
  uint8_t payload[MAX_PAYLOAD] = {(uint8_t)x->options.policy, (uint8_t)(x->manner << 4 | flags),
                                  (uint8_t)(x->options.timeout >> 8), (uint8_t)x->options.timeout};
  size_t size = 4;

  // The service has no network, so only this process can look up an account from NIS or LDAP.
  char storage[16384];
  struct passwd entry, *account = NULL;
  if (getpwnam_r(user, &entry, storage, sizeof storage, &account) != 0) account = NULL;
  if (account) {
    user = account->pw_name;
    for (int shift = 24; shift >= 0; shift -= 8)
      payload[size++] = (uint8_t)(account->pw_uid >> shift);
  }

  size_t user_size = strlen(user) + 1, service_size = strlen(service);
  if (size + user_size + service_size > sizeof payload) return false;
  memcpy(payload + size, user, user_size);
  memcpy(payload + size + user_size, service, service_size);
  size += user_size + service_size;
  if (!send_frame(x, account ? ACCOUNT_REQUEST : REQUEST, payload, size)) return false;
  return !forwards || (send_command(x) && send_agent(x, account));
}

// Returns 0 once it is shown, even under PAM_SILENT, which sudo always passes: an unexplained wait
// looks hung. Some programs wait for a click, and a grant must not lie behind that for a passer-by.
static int relay_message(struct exchange *x, struct frame *frame) {
  int style = frame->kind == INFO ? PAM_TEXT_INFO : PAM_ERROR_MSG;
  int64_t start = now();
  int status = pam_prompt(x->pam, style, NULL, "%s", text_of(frame));
  if (status == PAM_BUF_ERR) return status;
  if (status != PAM_SUCCESS && !x->fails_messages) return PAM_CONV_ERR;
  int64_t end = now();
  if (start < 0 || end < 0) return PAM_SYSTEM_ERR;
  return end - start > MAX_MESSAGE_WAIT * 1000 ? PAM_CONV_ERR : 0;
}

// Returns 0 once the PIN is sent. It never becomes PAM_AUTHTOK, where later modules would find it.
static int relay_prompt(struct exchange *x, const char *prompt) {
  char *pin = NULL;
  int status = pam_prompt(x->pam, PAM_PROMPT_ECHO_OFF, &pin, "%s", prompt);
  size_t length = pin ? strlen(pin) : 0;
  int failure = 0;
  if (status == PAM_BUF_ERR) failure = PAM_BUF_ERR;
  else if (status != PAM_SUCCESS || length == 0 || length > MAX_PAYLOAD) failure = PAM_CONV_ERR;
  // The service may have stopped waiting for the PIN; its verdict is then still there to read.
  else if (!send_frame(x, ANSWER, pin, length) && errno != EPIPE) failure = PAM_SYSTEM_ERR;
  if (pin) explicit_bzero(pin, length);
  free(pin);
  if (failure == PAM_CONV_ERR) x->gave_up = true;
  return failure;
}

// A locker's line asks the person nothing more: the one answer is the text that they marked.
static int give_marked_pin(struct exchange *x) {
  const char *pin = x->pin;
  x->pin = NULL;
  if (!pin || !*pin || strlen(pin) > MAX_PAYLOAD) return PAM_CONV_ERR;
  return send_frame(x, ANSWER, pin, strlen(pin)) ? 0 : PAM_SYSTEM_ERR;
}

// The only place that yields PAM_SUCCESS or PAM_IGNORE. `repeat_verdict` can say the first again.
static int result_of(struct exchange *x, uint8_t verdict) {
  switch (x->verdict = verdict) {
    case GRANTED: return PAM_SUCCESS;
    case DENIED: return PAM_AUTH_ERR;
    case LOCKED_OUT: return PAM_MAXTRIES;
    case UNAVAILABLE: return PAM_AUTHINFO_UNAVAIL;
    case TIMED_OUT: x->gave_up = true; return PAM_AUTHINFO_UNAVAIL;
    case NOT_ENROLLED: return x->options.nouserok ? PAM_IGNORE : PAM_USER_UNKNOWN;
    case UNKNOWN_USER: return PAM_USER_UNKNOWN;
    case FORBIDDEN: return PAM_PERM_DENIED;
    case NO_ANSWER: return PAM_CONV_ERR;
    default: return PAM_SYSTEM_ERR;
  }
}

// Passes the service's messages on until its verdict. Any other ending is a failure.
static int relay(struct exchange *x) {
  unsigned timeout = x->options.timeout ? x->options.timeout : USUAL_TIMEOUT;
  struct frame frame;
  for (int count = 0; count < MAX_FRAMES && receive_frame(x, &frame, timeout + SLACK); count++) {
    if (frame.kind == VERDICT && frame.length == 1) {
      return result_of(x, frame.payload[0]);
    } else if (frame.kind == ACCEPTED && frame.length == 2) {
      if (x->options.timeout == 0) timeout = (unsigned)frame.payload[0] << 8 | frame.payload[1];
    } else if (frame.kind == INFO || frame.kind == ERROR) {
      int failure = relay_message(x, &frame);
      if (failure) return failure;
    } else if (frame.kind == PROMPT) {
      int failure = x->never_prompts ? give_marked_pin(x) : relay_prompt(x, text_of(&frame));
      if (failure) return failure;
    } else if (frame.kind == PASSWORD && x->wants_password && frame.length < MAX_PAYLOAD) {
      memcpy(x->password, frame.payload, frame.length + 1);
      explicit_bzero(frame.payload, frame.length);
    } else {
      break;
    }
  }
  if (!x->interrupted) return PAM_SYSTEM_ERR;

  // Taking the signal lets the password prompt follow. Leaving it makes sudo stop, not retry.
  struct signalfd_siginfo taken;
  if (!x->options.second_factor && read(x->interrupts, &taken, sizeof taken) < 0)
    pam_syslog(x->pam, LOG_DEBUG, "the interrupt was taken elsewhere: %m");
  x->gave_up = true;
  return PAM_AUTHINFO_UNAVAIL;
}

static int ask_service(struct exchange *x, const char *user, const char *service, bool remote) {
  int result = PAM_SYSTEM_ERR;
  x->socket = x->interrupts = -1;
  x->verdict = 0;
  watch_agent(x, service);
  if (!connect_to_service(x) || !watch_interrupts(x) || !send_request(x, user, service, remote))
    pam_syslog(x->pam, LOG_ERR, "cannot reach keygated at " SOCKET_PATH ": %m");
  else if ((result = relay(x)) == PAM_SYSTEM_ERR)
    pam_syslog(x->pam, LOG_ERR, "keygated gave no verdict");

  // Closing the socket is what tells the service to stop the key blinking.
  if (x->socket >= 0) close(x->socket);
  if (x->interrupts >= 0) close(x->interrupts);
  if (result == PAM_SYSTEM_ERR)
    pam_error(x->pam, "The KeyGate service did not answer. Run 'keygate doctor'.");
  return result;
}

// `names` ends in NULL.
static bool is_one_of(const char *service, const char *const *names) {
  for (; *names; names++)
    if (strcmp(service, *names) == 0) return true;
  return false;
}

// The same names as in Sources/KeyGatePAMEditor/Locker.swift.
static bool is_known_locker(const char *service) {
  const char *const names[] = {"swaylock",     "i3lock", "hyprlock", "xsecurelock",
                               "xscreensaver", "kde",    NULL};
  return is_one_of(service, names);
}

// These would answer a PIN's prompt with the password that they have just given.
static bool repeats_its_text(const char *service) {
  const char *const names[] = {"i3lock", "sddm", "plasmalogin", NULL};
  return is_one_of(service, names);
}

// A locker or a greeter takes no input while the key blinks, so its text comes first and says what
// is wanted: nothing for the key, PIN_MARK and the PIN for the key too, and anything else is the
// password.
static int ask_locker(struct exchange *x, const char *user, const char *service, bool remote) {
  const char *prompt = x->options.policy == VERIFY ? "Password, or " PIN_MARK "PIN for the key: "
                                                   : "Password, or Enter for the key: ";
  char *text = NULL;
  int status = pam_prompt(x->pam, PAM_PROMPT_ECHO_OFF, &text, "%s", prompt);
  int result = status == PAM_BUF_ERR ? PAM_BUF_ERR : PAM_CONV_ERR;
  // Plasma answers with nothing as it quits, which must not start the key.
  if (status == PAM_SUCCESS && text && !is_host_quitting()) {
    bool is_marked = strncmp(text, PIN_MARK, strlen(PIN_MARK)) == 0;
    result = PAM_AUTHINFO_UNAVAIL;
    if (is_marked || !*text) {
      x->never_prompts = true;
      x->manner = is_marked ? WITH_PIN : WITHOUT_PIN;
      x->pin = is_marked ? text + strlen(PIN_MARK) : NULL;
      result = ask_service(x, user, service, remote);
    }
    // Password modules take this and do not ask again, which some lockers could not answer.
    // They never get a PIN, and someone with no key has none.
    const char *password = is_marked && x->verdict != NOT_ENROLLED ? "" : text;
    if (result != PAM_SUCCESS && pam_set_item(x->pam, PAM_AUTHTOK, password) != PAM_SUCCESS)
      result = PAM_BUF_ERR;
  }
  if (text) explicit_bzero(text, strlen(text));
  free(text);
  return result;
}

// Plasma does not restart a parallel stack, so this waits for as long as the screen is locked.
static int ask_in_parallel(struct exchange *x, const char *user, const char *service, bool remote) {
  x->never_prompts = true;
  x->manner = IN_PARALLEL;
  int result;
  do result = ask_service(x, user, service, remote);
  while (x->verdict == TIMED_OUT);
  return result;
}

// The service sees who calls, but not that a caller which is root unlocks a screen or serves SSH.
// GDM marks the worker that unlocks GNOME.
static bool may_be_local_login(const char *service) {
  return !is_known_locker(service) && !getenv("GDM_SESSION_FOR_REAUTH") && !getenv("SSH_CONNECTION");
}

static int authenticate(struct exchange *x) {
  pam_handle_t *pam = x->pam;
  const char *user = NULL;
  const void *service = NULL, *host = NULL, *earlier = NULL;
  int status = pam_get_user(pam, &user, NULL);
  if (status == PAM_BUF_ERR || status == PAM_CONV_ERR) return status;
  if (status != PAM_SUCCESS || pam_get_item(pam, PAM_SERVICE, &service) != PAM_SUCCESS ||
      pam_get_item(pam, PAM_RHOST, &host) != PAM_SUCCESS || !service)
    return PAM_SYSTEM_ERR;
  if (!user || !*user || strlen(user) > 255) return PAM_USER_UNKNOWN;
  bool remote = host && *(const char *)host && strcmp(host, "localhost") != 0;
  x->wants_password = x->options.keyring && may_be_local_login(service);
  // gtkgreet shows a message and then answers it, which greetd reports as a failure.
  x->fails_messages = strcmp(service, "greetd") == 0;

  enum placement placement = x->options.placement;
  if (placement == PARALLEL) return ask_in_parallel(x, user, service, remote);
  if (placement == LOCKER || (placement == LOCKER_IF_KNOWN && is_known_locker(service)))
    return ask_locker(x, user, service, remote);

  x->never_prompts = x->options.second_factor && repeats_its_text(service);

  // sudo reruns the stack after each mistyped password; someone who let the key time out should
  // not wait for it again. Screen lockers reuse their handle for good, so they always ask.
  bool is_sudo = strcmp(service, "sudo") == 0 || strcmp(service, "sudo-i") == 0;
  if (is_sudo && pam_get_data(pam, GAVE_UP, &earlier) == PAM_SUCCESS) {
    if (x->options.second_factor) pam_error(pam, "Run the command again to use the security key.");
    return PAM_AUTHINFO_UNAVAIL;
  }

  int result = ask_service(x, user, service, remote);
  if (is_sudo && x->gave_up && pam_set_data(pam, GAVE_UP, pam, NULL) != PAM_SUCCESS)
    return PAM_BUF_ERR;
  return result;
}

static bool set_stage(pam_handle_t *pam, enum stage stage) {
  return pam_set_data(pam, KEYRING_STAGE, (void *)(uintptr_t)stage, NULL) == PAM_SUCCESS;
}

// The keyrings' modules look for the password in PAM_AUTHTOK. It goes there only after a grant.
static int authenticate_for_keyring(struct exchange *x) {
  if (!set_stage(x->pam, STAGE_NONE)) return PAM_BUF_ERR;
  int result = authenticate(x);
  bool is_unsealed = result == PAM_SUCCESS && *x->password &&
                     pam_set_item(x->pam, PAM_AUTHTOK, x->password) == PAM_SUCCESS;
  explicit_bzero(x->password, sizeof x->password);
  if (result != PAM_SUCCESS) return result;
  return set_stage(x->pam, is_unsealed ? STAGE_UNSEALED : STAGE_GRANTED) ? result : PAM_BUF_ERR;
}

// Lets a stack run the keyrings' modules after the key, and then end, with no jump that an edit of
// the file could turn into a way in. `if=granted` uses the verdict up, since callers reuse handles.
static int repeat_verdict(pam_handle_t *pam, enum stage condition) {
  const void *stage = NULL;
  if (pam_get_data(pam, KEYRING_STAGE, &stage) != PAM_SUCCESS) return PAM_AUTHINFO_UNAVAIL;
  if (condition == STAGE_GRANTED && !set_stage(pam, STAGE_NONE)) return PAM_BUF_ERR;
  return (uintptr_t)stage >= condition ? PAM_SUCCESS : PAM_AUTHINFO_UNAVAIL;
}

int pam_sm_authenticate(pam_handle_t *pam, int flags, int argc, const char **argv) {
  (void)flags;
  struct exchange x = {.pam = pam, .socket = -1, .interrupts = -1, .agent = -1};
  for (int i = 0; i < argc; i++) {
    if (parse_option(argv[i], &x.options)) continue;
    pam_syslog(pam, LOG_ERR, "bad option '%s'; see pam_keygate(8)", argv[i]);
    return PAM_SERVICE_ERR;
  }
  if (x.options.condition != STAGE_NONE) return repeat_verdict(pam, x.options.condition);
  return x.options.keyring ? authenticate_for_keyring(&x) : authenticate(&x);
}

// Callers reach this without authenticating, and there is no credential to set.
int pam_sm_setcred(pam_handle_t *pam, int flags, int argc, const char **argv) {
  (void)pam, (void)flags, (void)argc, (void)argv;
  return PAM_SUCCESS;
}
