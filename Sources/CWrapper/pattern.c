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

// A glob for an option's name, as in --env*, matches whatever value is attached.
static bool option_name_matches(const char *word, const char *argument) {
  if (word[0] != '-' || argument[0] != '-') return false;
  char *name = strndup(argument, strcspn(argument, "="));
  bool matches = !name || glob_matches(word, name);
  free(name);
  return matches;
}

// What is attached to an option: prod in --context=prod, and in -nprod if n is among `flags`.
static bool value_matches(const char *word, const char *argument, const char *flags) {
  if (argument[0] != '-') return false;
  const char *equals = strchr(argument, '=');
  if (equals && glob_matches(word, equals + 1)) return true;
  for (; is_bundle(argument) && *flags; flags++) {
    const char *letter = strchr(argument + 1, *flags);
    if (letter && letter[1] && glob_matches(word, letter + 1)) return true;
  }
  return false;
}

// Returns the arguments left for the next word, or NULL if none matches this one.
// `flags` is the letters of the previous word, if that was short flags.
static char *const *find_word(const char *word, const char *flags, char *const *arguments) {
  const char *wanted_value = word[0] == '-' ? strchr(word, '=') : NULL;
  for (; *arguments; arguments++) {
    const char *argument = *arguments;
    bool has_value = argument[0] == '-' && strchr(argument, '=');
    if (long_option_matches(word, argument) || option_name_matches(word, argument)) {
      // The option's value is left for the next word, unless this word gave one.
      if (!wanted_value) return has_value ? arguments : arguments + 1;
      if (value_matches(wanted_value + 1, argument, "")) return arguments + 1;
      if (!has_value && arguments[1] && glob_matches(wanted_value + 1, arguments[1]))
        return arguments + 1;
    }
    if (glob_matches(word, argument) || value_matches(word, argument, flags)) return arguments + 1;
  }
  return NULL;
}

// Reads a word such as -XDELETE or -n=prod as one short flag and its value.
static char *const *find_flag_with_value(const char *word, char *const *rest, char *const *all) {
  if (!is_bundle(word) || !word[1] || !word[2]) return NULL;
  const char flag[] = {'-', word[1], '\0'};
  return has_short_flags(flag, all) ? find_word(word + 2 + (word[2] == '='), flag + 1, rest) : NULL;
}

bool wrapper_pattern_matches(const char *pattern, char *const *arguments) {
  char *words = strdup(pattern);
  if (!words) return true;
  char *const *rest = arguments;
  char *position = NULL;
  const char *flags = "";
  for (char *word = strtok_r(words, SPACES, &position); word && rest;
       word = strtok_r(NULL, SPACES, &position)) {
    bool is_flags = is_short_flags(word);
    if (is_flags && has_short_flags(word, arguments)) {
      // Short flags count wherever they stand, so they use up no argument.
    } else if (is_flags && !word[2]) {
      rest = NULL;
    } else {
      char *const *found = find_word(word, flags, rest);
      rest = found ? found : find_flag_with_value(word, rest, arguments);
    }
    flags = is_flags ? word + 1 : "";
  }
  free(words);
  return rest != NULL;
}
