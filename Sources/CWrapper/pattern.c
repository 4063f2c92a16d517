// --match patterns. Wherever a program could read an argument as the pattern's word, it matches.

#define _GNU_SOURCE
#include <fnmatch.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "wrapper.h"

#define SPACES " \t\r\n"
#define FLAG_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// As in -r, -rf or -nweb.
static bool is_bundle(const char *argument) { return argument[0] == '-' && argument[1] != '-'; }

static bool is_short_flags(const char *word) {
  return word[0] == '-' && word[1] && word[1 + strspn(word + 1, FLAG_LETTERS)] == '\0';
}

static bool has_short_flags(const char *word, char *const *arguments) {
  for (const char *letter = word + 1; *letter; letter++) {
    bool is_present = false;
    for (char *const *argument = arguments; *argument; argument++)
      is_present |= is_bundle(*argument) && strchr(*argument + 1, *letter);
    if (!is_present) return false;
  }
  return true;
}

static bool is_ascii(const char *text) {
  while (*text && !(*text & 0x80)) text++;
  return !*text;
}

// The word as it stands, as a glob over bytes, or as a glob over UTF-8 characters.
static bool glob_matches(const char *word, const char *text) {
  if (strcmp(word, text) == 0 || fnmatch(word, text, 0) != FNM_NOMATCH) return true;
  if (is_ascii(text) || !strpbrk(word, "?[")) return false;
  locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
  if (!utf8) return true;
  locale_t previous = uselocale(utf8);
  bool matches = fnmatch(word, text, 0) != FNM_NOMATCH;
  uselocale(previous);
  freelocale(utf8);
  return matches;
}

// Many programs take one dash or two, and any start of a long option's name, as in --forc.
static bool long_option_matches(const char *word, const char *argument) {
  if (word[0] != '-' || argument[0] != '-') return false;
  const char *wanted = word + strspn(word, "-");
  const char *given = argument + strspn(argument, "-");
  size_t wanted_length = strcspn(wanted, "=");
  size_t given_length = strcspn(given, "=");
  if (is_bundle(argument) && given_length < wanted_length) return false;
  return given_length > 0 && given_length <= wanted_length &&
         strncmp(wanted, given, given_length) == 0;
}

// What is attached to an option: prod in --context=prod, and in -nprod after a pattern's -n.
static bool value_matches(const char *word, const char *argument, char flag) {
  if (argument[0] != '-') return false;
  const char *equals = strchr(argument, '=');
  if (equals && glob_matches(word, equals + 1)) return true;
  const char *letter = flag && is_bundle(argument) ? strchr(argument + 1, flag) : NULL;
  return letter && letter[1] && glob_matches(word, letter + 1);
}

// Returns the arguments left for the next word, or NULL if none matches this one.
// `flag` is the last letter of the previous word, if that was short flags.
static char *const *find_word(const char *word, char flag, char *const *arguments) {
  const char *wanted_value = word[0] == '-' ? strchr(word, '=') : NULL;
  for (; *arguments; arguments++) {
    const char *argument = *arguments;
    bool has_value = argument[0] == '-' && strchr(argument, '=');
    if (long_option_matches(word, argument)) {
      // The option's value is left for the next word, unless this word gave one.
      if (!wanted_value) return has_value ? arguments : arguments + 1;
      if (value_matches(wanted_value + 1, argument, 0)) return arguments + 1;
      if (!has_value && arguments[1] && glob_matches(wanted_value + 1, arguments[1]))
        return arguments + 1;
    }
    if (glob_matches(word, argument) || value_matches(word, argument, flag)) return arguments + 1;
  }
  return NULL;
}

bool wrapper_pattern_matches(const char *pattern, char *const *arguments) {
  char *words = strdup(pattern);
  if (!words) return true;
  char *const *rest = arguments;
  char *position = NULL;
  char flag = 0;
  for (char *word = strtok_r(words, SPACES, &position); word && rest;
       word = strtok_r(NULL, SPACES, &position)) {
    if (is_short_flags(word)) {
      // Short flags count wherever they stand.
      if (!has_short_flags(word, arguments)) rest = NULL;
      flag = word[strlen(word) - 1];
    } else {
      rest = find_word(word, flag, rest);
      flag = 0;
    }
  }
  free(words);
  return rest != NULL;
}
