#define _GNU_SOURCE
#include "text.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GROUPS = 10 };

void blank_comments(char *at) {
  while (*at) {
    char *end = at + 1;
    if (at[0] == '/' && at[1] == '/') {
      end = strchrnul(at, '\n');
      memset(at, ' ', end - at);
    } else if (at[0] == '/' && at[1] == '*') {
      end = strstr(at + 2, "*/");
      end = end ? end + 2 : at + strlen(at);
      memset(at, ' ', end - at);
    } else if (*at == '"' || *at == '\'') {
      while (*end && *end != *at && *end != '\n') end += *end == '\\' && end[1] ? 2 : 1;
      end += *end != 0;
    }
    at = end;
  }
}

static bool find(const char *text, const char *pattern, regmatch_t *groups, int count) {
  regex_t compiled;
  if (regcomp(&compiled, pattern, REG_EXTENDED | (count ? 0 : REG_NOSUB))) {
    fprintf(stderr, "Simulated fault: bad pattern %s\n", pattern);
    exit(3);
  }
  bool found = !regexec(&compiled, text, count, groups, 0);
  regfree(&compiled);
  return found;
}

bool matches(const char *source, const char *pattern) { return find(source, pattern, NULL, 0); }

char *substituted(const char *source, const char *pattern, const char *replacement) {
  char *result;
  size_t size;
  FILE *out = open_memstream(&result, &size);
  regmatch_t groups[GROUPS];
  while (find(source, pattern, groups, GROUPS) && groups[0].rm_eo > 0) {
    fwrite(source, 1, groups[0].rm_so, out);
    for (const char *at = replacement; *at; at++) {
      if (*at == '\\' && isdigit(at[1])) {
        regmatch_t group = groups[*++at - '0'];
        if (group.rm_so >= 0) fwrite(source + group.rm_so, 1, group.rm_eo - group.rm_so, out);
      } else {
        fputc(*at, out);
      }
    }
    source += groups[0].rm_eo;
  }
  fputs(source, out);
  fclose(out);
  return result;
}

/* The first of `stops` that lies outside all brackets opened from here on. */
static const char *next_outside(const char *at, const char *stops) {
  for (int depth = 0; *at; at++) {
    depth -= strchr(")}", *at) != NULL;
    if (depth <= 0 && strchr(stops, *at) && (*at != ')' || depth < 0)) break;
    depth += strchr("({", *at) != NULL;
  }
  return at;
}

static bool part_matches(const char *start, const char *end, const char *pattern) {
  char *part = strndup(start, end - start);
  bool found = matches(part, pattern);
  free(part);
  return found;
}

int constant_or_local_parameters(const char *source, const char *kernel) {
  char pattern[512];
  regmatch_t name;
  snprintf(pattern, sizeof pattern, "\\b%s\\s*\\(", kernel);
  if (!find(source, pattern, &name, 1)) return 0;
  int count = 0;
  for (const char *start = source + name.rm_eo, *end;; start = end + 1) {
    end = next_outside(start, ",)");
    count += part_matches(start, end, "\\b(__)?(constant|local)\\b");
    if (*end != ',') return count;
  }
}

static const char *end_of_statement(const char *at) {
  do {
    at = next_outside(at, ";}");
    at += *at != 0;
  } while (matches(at, "^\\s*else\\b"));
  return at;
}

bool has_endless_loop_with_return_and_barrier(const char *source) {
  regmatch_t head;
  while (find(source, "\\bfor\\s*\\([^;]*;[^;]*;\\s*\\w+\\s*>>\\s*\\w+\\s*\\)", &head, 1)) {
    source += head.rm_eo;
    const char *end = end_of_statement(source);
    if (part_matches(source, end, "\\breturn\\b") && part_matches(source, end, "\\bbarrier\\s*\\("))
      return true;
  }
  return false;
}
