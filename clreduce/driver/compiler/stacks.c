// Preloaded into a compiler. At the first fatal signal, it writes the stack into the file that
// CLREDUCE_STACK names. Then the signal takes the course that it would have taken.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEPTH = 40 };
static char path[4096], spare_stack[1 << 18], is_watched[NSIG];
static struct sigaction theirs[NSIG];
static int (*next_sigaction)(int, const struct sigaction *, struct sigaction *);

// ocloc catches a segfault, jumps out of it and aborts, which leaves the same stack for every bug.
// So the compiler's own handler waits until ours has run.
int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  if (!next_sigaction) next_sigaction = dlsym(RTLD_NEXT, "sigaction");
  if (number < 1 || number >= NSIG || !is_watched[number])
    return next_sigaction(number, action, old);
  struct sigaction before = theirs[number];
  if (action) theirs[number] = *action;
  if (old) *old = before;
  return 0;
}

static void write_stack(int number, siginfo_t *cause, void *context) {
  void *addresses[DEPTH];
  int count = backtrace(addresses, DEPTH);
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  (void)context;
  // The first two are this handler and the system's trampoline.
  for (int i = 2; file >= 0 && i < count; i++) {
    Dl_info place;
    char line[4200];
    if (!dladdr(addresses[i], &place)) continue;
    unsigned long offset = (char *)addresses[i] - (char *)place.dli_fbase;
    int size = snprintf(line, sizeof line, "%lx %.4096s\n", offset, place.dli_fname);
    if (write(file, line, size) < 0) break;
  }
  is_watched[number] = 0;
  next_sigaction(number, &theirs[number], NULL);
  // A faulting instruction runs again by itself.
  if (cause->si_code <= 0 || number == SIGTRAP) raise(number);
}

__attribute__((constructor)) static void install(void) {
  static const int fatal[] = {SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
  struct sigaction ours = {.sa_sigaction = write_stack, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  stack_t stack = {.ss_sp = spare_stack, .ss_size = sizeof spare_stack};
  void *address;
  if (!getenv("CLREDUCE_STACK")) return;
  snprintf(path, sizeof path, "%s", getenv("CLREDUCE_STACK"));
  backtrace(&address, 1); // The unwinder is loaded on its first use, which needs a sound heap.
  sigaltstack(&stack, NULL);
  for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
    is_watched[fatal[i]] = !sigaction(fatal[i], &ours, &theirs[fatal[i]]);
}
