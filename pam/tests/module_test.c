// Drives the module through the real libpam, against a service that plays a script.
// Usage, where /run is private: module_test MODULE [impostor]

#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <security/pam_appl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults.h"

struct bytes { const char *start; size_t length; };
#define BYTES(literal) ((struct bytes){literal, sizeof(literal) - 1})

// Spelled out, so that a change to the protocol cannot pass unnoticed.
#define VERDICT(code) "\1\7\0\1" code
#define GRANT VERDICT("\1")
#define DENY VERDICT("\2")
#define CUE "\1\4\0\5Touch"
#define ASK_PIN "\1\6\0\4PIN:"
#define PASSWORD "\1\14\0\6secret"
#define ALICE_AT_TEST "\1\1\0\16\0\0\0\0alice\0test"

struct scene {
  struct bytes script;
  const char *options, *service, *user, *host, *pin;
  const char *then_options;  // of a second line that calls the module, after one that is ignored
  bool no_service, stall, broken_conversation, interrupt, then_permit, twice;
  int seconds_to_answer;
  struct faults faults;
};

static const char *module, *test_name;
static int failures;
static char shown[32768];  // the conversation, a line for each message
static struct { size_t length; char bytes[4096]; } *heard;  // what the service received

#define CHECK(condition) \
  do { \
    if (!(condition)) failures++, printf("FAIL %s, line %d: %s\n", test_name, __LINE__, #condition); \
  } while (0)

static void require(bool ok, const char *what) {
  if (!ok) perror(what), exit(2);
}

static int converse(int count, const struct pam_message **messages, struct pam_response **replies,
                    void *context) {
  const struct scene *scene = context;
  require(count == 1, "one message at a time");
  size_t used = strlen(shown);
  snprintf(shown + used, sizeof shown - used, "%d %s\n", messages[0]->msg_style, messages[0]->msg);
  faults.seconds_ahead += scene->seconds_to_answer;
  if (scene->interrupt) raise(SIGINT);
  if (scene->broken_conversation) return PAM_CONV_ERR;
  if (!(*replies = calloc(1, sizeof **replies))) return PAM_BUF_ERR;
  if (messages[0]->msg_style == PAM_PROMPT_ECHO_OFF && scene->pin)
    (*replies)->resp = strdup(scene->pin);
  return PAM_SUCCESS;
}

// Gives every connection the script, and records what comes back.
static void play(const struct scene *scene, int listener) {
  for (int peer; (peer = accept(listener, NULL, NULL)) >= 0; close(peer)) {
    send(peer, scene->script.start, scene->script.length, MSG_NOSIGNAL);
    if (!scene->stall) shutdown(peer, SHUT_WR);
    ssize_t got;
    while ((got = read(peer, heard->bytes + heard->length, sizeof heard->bytes - heard->length)) > 0)
      heard->length += (size_t)got;
  }
}

static int open_descriptors(void) {
  DIR *folder = opendir("/proc/self/fd");
  require(folder, "opendir");
  int count = 0;
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static void write_stack(const struct scene *scene, const char *service) {
  char path[64];
  snprintf(path, sizeof path, "/run/keygate/%s", service);
  FILE *file = fopen(path, "w");
  require(file, path);
  fprintf(file, "auth %s %s %s\n", scene->then_options ? "[default=ignore]" : "required", module,
          scene->options ? scene->options : "");
  if (scene->then_options) fprintf(file, "auth required %s %s\n", module, scene->then_options);
  if (scene->then_permit) fputs("auth required pam_permit.so\n", file);
  fclose(file);
}

// Returns pam_authenticate's result. Every scene also checks that the host is left as it was.
static int run(struct scene scene) {
  const char *service = scene.service ? scene.service : "test";
  write_stack(&scene, service);
  shown[0] = '\0';
  heard->length = 0;

  const struct sockaddr_un address = {AF_UNIX, "/run/keygate/socket"};
  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  unlink(address.sun_path);
  if (!scene.no_service)
    require(!bind(listener, (const void *)&address, sizeof address) && !listen(listener, 4), "bind");
  pid_t child = fork();
  require(child >= 0, "fork");
  if (child == 0) play(&scene, listener), _exit(0);

  pam_handle_t *pam;
  const struct pam_conv conversation = {converse, &scene};
  require(!pam_start_confdir(service, scene.user ? scene.user : "alice", &conversation,
                             "/run/keygate", &pam), "pam_start_confdir");
  if (scene.host) pam_set_item(pam, PAM_RHOST, scene.host);
  int before = open_descriptors();
  faults = scene.faults;
  int result = pam_authenticate(pam, PAM_SILENT);
  if (scene.twice) result = pam_authenticate(pam, PAM_SILENT);
  faults.call = faults.allocation = 0;
  CHECK(open_descriptors() == before);
  CHECK(!faults.leaky);
  pam_end(pam, result);

  // Connections already made are still accepted; after them, the service ends.
  shutdown(listener, SHUT_RDWR);
  close(listener);
  waitpid(child, NULL, 0);
  return result;
}
#define RUN(...) run((struct scene){__VA_ARGS__})

static bool service_heard(struct bytes expected) {
  return heard->length == expected.length && !memcmp(heard->bytes, expected.start, expected.length);
}

static void each_verdict_has_its_code(void) {
  const int codes[] = {PAM_SYSTEM_ERR,       PAM_SUCCESS,          PAM_AUTH_ERR,     PAM_MAXTRIES,
                       PAM_AUTHINFO_UNAVAIL, PAM_AUTHINFO_UNAVAIL, PAM_USER_UNKNOWN, PAM_USER_UNKNOWN,
                       PAM_PERM_DENIED,      PAM_CONV_ERR,         PAM_SYSTEM_ERR};
  for (char verdict = 0; verdict <= 10; verdict++) {
    char frame[] = {1, 7, 0, 1, verdict};
    struct bytes script = {frame, sizeof frame};
    CHECK(RUN(.script = script) == codes[(int)verdict]);
    int lenient = RUN(.script = script, .options = "nouserok", .then_permit = true);
    CHECK(lenient == (verdict == 6 ? PAM_SUCCESS : codes[(int)verdict]));
  }
  CHECK(RUN(.script = BYTES(VERDICT("\6")), .options = "nouserok") != PAM_SUCCESS);
}

static void the_request_carries_the_options_and_remoteness(void) {
  RUN(.script = BYTES(GRANT), .host = "localhost");
  CHECK(service_heard(BYTES(ALICE_AT_TEST)));
  RUN(.script = BYTES(GRANT), .options = "policy=verify timeout=5m", .host = "host.example");
  CHECK(service_heard(BYTES("\1\1\0\16\2\1\1\54alice\0test")));
  RUN(.script = BYTES(GRANT), .user = "root");
  CHECK(service_heard(BYTES("\1\10\0\21\0\0\0\0\0\0\0\0root\0test")));
}

static void bad_options_are_refused(void) {
  const char *options[] = {"debug", "policy=", "policy=none", "timeout=", "timeout=0", "timeout=-1",
                           "timeout=2h", "timeout=5x", "timeout=4294967297", "socket=/run/x",
                           "if=", "if=denied"};
  for (size_t i = 0; i < sizeof options / sizeof *options; i++)
    CHECK(RUN(.script = BYTES(GRANT), .options = options[i]) == PAM_SERVICE_ERR);
}

static void unusable_names_never_reach_the_service(void) {
  char name[600] = {0};
  CHECK(RUN(.script = BYTES(GRANT), .user = name) == PAM_USER_UNKNOWN);
  memset(name, 'a', sizeof name - 1);
  CHECK(RUN(.script = BYTES(GRANT), .user = name) == PAM_USER_UNKNOWN);
  CHECK(heard->length == 0);
}

static void messages_are_shown_as_plain_text(void) {
  CHECK(RUN(.script = BYTES(CUE "\1\5\0\14%n%s\33[\0\n\302\233\303\251" DENY)) == PAM_AUTH_ERR);
  CHECK(!strcmp(shown, "4 Touch\n3 %n%s?[????\303\251\n"));
}

static void a_grant_does_not_wait_long_behind_a_message(void) {
  CHECK(RUN(.script = BYTES(CUE GRANT), .seconds_to_answer = 60) == PAM_SUCCESS);
  CHECK(RUN(.script = BYTES(CUE GRANT), .seconds_to_answer = 121) == PAM_CONV_ERR);
}

static void only_greetd_may_fail_a_message(void) {
  CHECK(RUN(.script = BYTES(CUE GRANT), .broken_conversation = true) == PAM_CONV_ERR);
  CHECK(RUN(.script = BYTES(CUE GRANT), .broken_conversation = true, .service = "greetd") == PAM_SUCCESS);
  CHECK(RUN(.script = BYTES(ASK_PIN GRANT), .broken_conversation = true, .service = "greetd") == PAM_CONV_ERR);
}

static void the_pin_is_relayed(void) {
  CHECK(RUN(.script = BYTES(ASK_PIN GRANT), .pin = "1234") == PAM_SUCCESS);
  CHECK(!strcmp(shown, "1 PIN:\n"));
  CHECK(service_heard(BYTES(ALICE_AT_TEST "\1\2\0\0041234")));
}

static void a_missing_pin_fails_and_sends_nothing(void) {
  char huge[600] = {0};
  memset(huge, '1', sizeof huge - 1);
  const char *pins[] = {NULL, "", huge};
  for (size_t i = 0; i < 3; i++) {
    CHECK(RUN(.script = BYTES(ASK_PIN GRANT), .pin = pins[i]) == PAM_CONV_ERR);
    CHECK(service_heard(BYTES(ALICE_AT_TEST)));
  }
  CHECK(RUN(.script = BYTES(ASK_PIN GRANT), .pin = "1234", .broken_conversation = true) ==
        PAM_CONV_ERR);
}

static void only_a_whole_verdict_grants(void) {
  const struct bytes scripts[] = {
      BYTES(""), BYTES(CUE), BYTES("\1\7\0\1"), BYTES("\1\7\0\0"), BYTES("\1\7\0\2\1\1"),
      BYTES("\2\7\0\1\1"), BYTES("\1\77\0\0" GRANT), BYTES("\1\4\2\1" GRANT), BYTES(ALICE_AT_TEST),
#define TIMES_8(x) x x x x x x x x
      BYTES(TIMES_8(TIMES_8(CUE)) GRANT)};
  for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++)
    CHECK(RUN(.script = scripts[i], .options = "nouserok", .then_permit = true) == PAM_SYSTEM_ERR);
}

static void a_missing_or_hung_service_fails(void) {
  CHECK(RUN(.no_service = true, .options = "nouserok", .then_permit = true) == PAM_SYSTEM_ERR);
  CHECK(strstr(shown, "keygate doctor"));
  CHECK(RUN(.script = BYTES("\1\7"), .stall = true, .faults.hurry = true, .then_permit = true) ==
        PAM_SYSTEM_ERR);
}

static void an_interrupt_is_taken_unless_the_key_is_required(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGINT);
  sigprocmask(SIG_BLOCK, &set, NULL);
  const struct timespec no_wait = {0};
  CHECK(RUN(.script = BYTES(CUE), .stall = true, .interrupt = true) == PAM_AUTHINFO_UNAVAIL);
  CHECK(sigtimedwait(&set, NULL, &no_wait) == -1);
  CHECK(RUN(.script = BYTES(CUE), .stall = true, .interrupt = true, .options = "second_factor") ==
        PAM_AUTHINFO_UNAVAIL);
  CHECK(sigtimedwait(&set, NULL, &no_wait) == SIGINT);
}

static void only_sudo_remembers_a_timeout(void) {
  struct bytes script = BYTES(CUE VERDICT("\5"));
  CHECK(RUN(.script = script, .service = "sudo", .twice = true) == PAM_AUTHINFO_UNAVAIL);
  CHECK(!strcmp(shown, "4 Touch\n"));
  RUN(.script = script, .service = "swaylock", .twice = true);
  CHECK(!strcmp(shown, "4 Touch\n4 Touch\n"));
}

static void a_lockers_text_picks_the_password_or_the_key(void) {
  CHECK(RUN(.script = BYTES(GRANT), .options = "locker", .pin = "1234") == PAM_AUTHINFO_UNAVAIL);
  CHECK(heard->length == 0);
  CHECK(RUN(.script = BYTES(GRANT), .options = "locker") == PAM_CONV_ERR);
  CHECK(RUN(.script = BYTES(GRANT), .options = "locker", .pin = "") == PAM_SUCCESS);
  CHECK(service_heard(BYTES("\1\1\0\16\0\20\0\0alice\0test")));
  CHECK(RUN(.script = BYTES(GRANT), .options = "locker=auto", .pin = "1234") == PAM_SUCCESS);
  CHECK(service_heard(BYTES(ALICE_AT_TEST)));
}

static void a_locker_gives_only_a_marked_pin_and_only_once(void) {
  CHECK(RUN(.script = BYTES(ASK_PIN ASK_PIN GRANT), .options = "locker", .pin = "pin:1234") ==
        PAM_CONV_ERR);
  CHECK(service_heard(BYTES("\1\1\0\16\0\40\0\0alice\0test\1\2\0\0041234")));
  CHECK(RUN(.script = BYTES(ASK_PIN GRANT), .options = "locker", .pin = "pin:") == PAM_CONV_ERR);
  CHECK(RUN(.script = BYTES(ASK_PIN GRANT), .options = "locker", .pin = "") == PAM_CONV_ERR);
  CHECK(!strcmp(shown, "1 Password, or Enter for the key: \n"));
  CHECK(RUN(.script = BYTES(ASK_PIN GRANT), .options = "second_factor", .service = "i3lock",
            .pin = "1234") == PAM_CONV_ERR);
}

static void a_parallel_line_never_prompts(void) {
  CHECK(RUN(.script = BYTES(ASK_PIN GRANT), .options = "parallel", .pin = "1234") == PAM_CONV_ERR);
  CHECK(service_heard(BYTES("\1\1\0\16\0\60\0\0alice\0test")));
  CHECK(!*shown);
}

static void only_the_keyrings_line_asks_for_the_password_or_takes_it(void) {
  CHECK(RUN(.script = BYTES(PASSWORD GRANT), .options = "keyring") == PAM_SUCCESS);
  CHECK(service_heard(BYTES("\1\1\0\16\0\4\0\0alice\0test")));
  CHECK(!*shown);
  CHECK(RUN(.script = BYTES(PASSWORD GRANT)) == PAM_SYSTEM_ERR);
  CHECK(RUN(.script = BYTES(PASSWORD GRANT), .options = "keyring", .service = "swaylock") ==
        PAM_SYSTEM_ERR);

  char too_long[4 + 512 + sizeof GRANT] = {1, 12, 2, 0};
  memset(too_long + 4, 'x', 512);
  memcpy(too_long + 4 + 512, GRANT, sizeof GRANT);
  CHECK(RUN(.script = {too_long, sizeof too_long - 1}, .options = "keyring") == PAM_SYSTEM_ERR);
}

static void a_later_line_repeats_only_a_grant(void) {
  const struct { struct bytes script; const char *options; bool granted, unsealed; } cases[] = {
      {BYTES(PASSWORD GRANT), "keyring", true, true},
      {BYTES(GRANT), "keyring", true, false},
      {BYTES("\1\14\0\0" GRANT), "keyring", true, false},
      {BYTES(PASSWORD DENY), "keyring", false, false},
      {BYTES(PASSWORD), "keyring", false, false},
      {BYTES(VERDICT("\6")), "keyring nouserok", false, false},
      {BYTES(GRANT), "", false, false},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    struct scene scene = {.script = cases[i].script, .options = cases[i].options, .then_permit = true};
    scene.then_options = "if=granted";
    CHECK((run(scene) == PAM_SUCCESS) == cases[i].granted);
    scene.then_options = "if=unsealed";
    CHECK((run(scene) == PAM_SUCCESS) == cases[i].unsealed);
  }
}

// Stands in for Qt, in a Plasma locker that starts to quit once the cue is shown.
bool qt_is_closing_down(void) __asm__("_ZN16QCoreApplication11closingDownEv");
bool qt_is_closing_down(void) { return strstr(shown, "Touch"); }

static void a_parallel_line_lets_plasma_quit(void) {
  CHECK(RUN(.script = BYTES(CUE), .stall = true, .options = "parallel") == PAM_AUTHINFO_UNAVAIL);
}

// The service grants here, so only the failed call stands between pam_permit and success.
static void no_failed_call_yields_success(void) {
  int call = 1;
  for (;; call++) {
    int result = RUN(.script = BYTES(CUE ASK_PIN GRANT), .pin = "1234", .options = "nouserok",
                     .then_permit = true, .faults = {.call = call, .error = EIO});
    CHECK((result == PAM_SUCCESS) == !faults.hit);
    if (!faults.hit) break;
  }
  CHECK(call > 25);
}

static void interrupted_calls_are_retried(void) {
  int call = 1, retried = 0;
  do {
    int result = RUN(.script = BYTES(CUE ASK_PIN GRANT), .pin = "1234",
                     .faults = {.call = call++, .error = EINTR});
    if (faults.hit && strstr("connect send poll recv", faults.hit)) {
      CHECK(result == PAM_SUCCESS);
      retried++;
    }
  } while (faults.hit);
  CHECK(retried > 10);
}

static void no_failed_allocation_yields_success(void) {
  int allocation = 1;
  do {
    CHECK(RUN(.script = BYTES(CUE ASK_PIN VERDICT("\5")), .pin = "1234", .service = "sudo",
              .options = "nouserok", .then_permit = true, .faults.allocation = allocation++) !=
          PAM_SUCCESS);
  } while (faults.hit);
  CHECK(allocation > 5);
  allocation = 1;
  do {
    CHECK(RUN(.script = BYTES(ASK_PIN DENY), .pin = "pin:1234", .options = "locker nouserok",
              .then_permit = true, .faults.allocation = allocation++) != PAM_SUCCESS);
  } while (faults.hit);
  allocation = 1;
  do {
    CHECK(RUN(.script = BYTES(PASSWORD DENY), .options = "keyring", .then_options = "if=granted",
              .then_permit = true, .faults.allocation = allocation++) != PAM_SUCCESS);
  } while (faults.hit);
}

static void a_service_that_is_not_root_hears_nothing(void) {
  CHECK(RUN(.script = BYTES(GRANT), .then_permit = true) == PAM_SYSTEM_ERR);
  CHECK(heard->length == 0);
}

#define TEST(name) \
  do { \
    int earlier = failures; \
    test_name = #name; \
    name(); \
    if (failures == earlier) printf("ok   %s\n", #name); \
  } while (0)

int main(int argc, char **argv) {
  require(argc >= 2, "usage");
  module = argv[1];
  setvbuf(stdout, NULL, _IOLBF, 0);
  heard = mmap(NULL, sizeof *heard, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(heard != MAP_FAILED, "mmap");
  if (argc == 3) {
    TEST(a_service_that_is_not_root_hears_nothing);
    return failures > 0;
  }
  TEST(each_verdict_has_its_code);
  TEST(the_request_carries_the_options_and_remoteness);
  TEST(bad_options_are_refused);
  TEST(unusable_names_never_reach_the_service);
  TEST(messages_are_shown_as_plain_text);
  TEST(a_grant_does_not_wait_long_behind_a_message);
  TEST(only_greetd_may_fail_a_message);
  TEST(the_pin_is_relayed);
  TEST(a_missing_pin_fails_and_sends_nothing);
  TEST(only_a_whole_verdict_grants);
  TEST(a_missing_or_hung_service_fails);
  TEST(an_interrupt_is_taken_unless_the_key_is_required);
  TEST(only_sudo_remembers_a_timeout);
  TEST(a_lockers_text_picks_the_password_or_the_key);
  TEST(a_locker_gives_only_a_marked_pin_and_only_once);
  TEST(a_parallel_line_never_prompts);
  TEST(a_parallel_line_lets_plasma_quit);
  TEST(only_the_keyrings_line_asks_for_the_password_or_takes_it);
  TEST(a_later_line_repeats_only_a_grant);
  TEST(no_failed_call_yields_success);
  TEST(interrupted_calls_are_retried);
  TEST(no_failed_allocation_yields_success);
  return failures > 0;
}
