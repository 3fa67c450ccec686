/* What the simulated faults look for in a program's source. */
#include <stdbool.h>

void blank_comments(char *source);
bool matches(const char *source, const char *pattern);
char *substituted(const char *source, const char *pattern, const char *replacement);
int constant_or_local_parameters(const char *source, const char *kernel);
bool has_endless_loop_with_return_and_barrier(const char *source);
