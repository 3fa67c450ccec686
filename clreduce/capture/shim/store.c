/* The recording's folder, which all threads and processes of the application share.

   kept/ and each numbered segment hold a journal, and blobs that are named by their contents.
   At the disk limit the oldest segment goes. A blob that is used again moves to the newest segment,
   so it is stored once and lasts as long as the last launch that needs it.
   Only the user may read any of it. */
#include "shim.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SEGMENTS_IN_LIMIT = 8, MAX_SEGMENTS = 16, SEGMENT_LAUNCHES = 8192, BLOCK = 4096 };

static char *folder;
static unsigned long long limit;
static bool syncs;

typedef struct {
  int file;
  struct { unsigned long long calls, launches, oldest, newest, used, used_by_newest; } counts;
} ledger;

typedef struct { char text[PATH_MAX]; } path;

static void note_application(void);

bool open_store(void) {
  const char *name = getenv("CLREDUCE_RECORDING"), *bytes = getenv("CLREDUCE_DISK_LIMIT");
  if (!folder && name && bytes) {
    limit = strtoull(bytes, NULL, 10);
    syncs = getenv("CLREDUCE_SYNC");
    folder = strdup(name);
    note_application();
  }
  return folder;
}

static path locate(enum shelf shelf, unsigned long long segment, const char *name) {
  path p;
  if (shelf == KEPT) snprintf(p.text, sizeof p.text, "%s/kept/%s", folder, name);
  else snprintf(p.text, sizeof p.text, "%s/%llu/%s", folder, segment, name);
  return p;
}

/* No file stays open, since applications fork and close descriptors that they do not know. */
static ledger lock(void) {
  ledger l = {.file = open(locate(KEPT, 0, "ledger").text, O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  while (l.file >= 0 && flock(l.file, LOCK_EX) && errno == EINTR) continue;
  if (pread(l.file, &l.counts, sizeof l.counts, 0) != sizeof l.counts)
    memset(&l.counts, 0, sizeof l.counts);
  return l;
}

static void warn_once(void) {
  static bool warned;
  if (!warned) fprintf(stderr, "clreduce: cannot write to %s: %m\n", folder);
  warned = true;
}

static void unlock(ledger *l) {
  if (pwrite(l->file, &l->counts, sizeof l->counts, 0) < 0) warn_once();
  flock(l->file, LOCK_UN);
  close(l->file);
}

static void write_file(const char *name, int mode, const char *bytes, size_t size) {
  int file = open(name, O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0600);
  while (size) {
    ssize_t written = file < 0 ? -1 : write(file, bytes, size);
    if (written < 0 && file >= 0 && errno == EINTR) continue;
    if (written < 0) { warn_once(); break; }
    bytes += written;
    size -= written;
  }
  close(file);
}

/* The program that loads a driver, which may lie behind any number of scripts. */
static void note_application(void) {
  path program;
  ssize_t size = readlink("/proc/self/exe", program.text, sizeof program.text);
  if (size > 0) write_file(locate(KEPT, 0, "application").text, O_TRUNC, program.text, size);
}

static size_t on_disk(size_t size) { return (size + BLOCK - 1) / BLOCK * BLOCK; }

static void drop_oldest(ledger *l) {
  path segment = locate(ROTATED, l->counts.oldest++, "");
  DIR *files = opendir(segment.text);
  if (!files) return;
  struct stat status;
  for (struct dirent *file; (file = readdir(files));) {
    if (fstatat(dirfd(files), file->d_name, &status, 0) || unlinkat(dirfd(files), file->d_name, 0))
      continue;
    size_t freed = status.st_size;
    if (strcmp(file->d_name, "journal")) freed = on_disk(freed);
    l->counts.used -= freed < l->counts.used ? freed : l->counts.used;
  }
  closedir(files);
  rmdir(segment.text);
}

/* The newest segment always stays: it holds the launch that may be the last. */
static void make_space(ledger *l, size_t size) {
  l->counts.used += size;
  l->counts.used_by_newest += size;
  while (l->counts.oldest < l->counts.newest &&
         (l->counts.used > limit || l->counts.newest - l->counts.oldest >= MAX_SEGMENTS))
    drop_oldest(l);
}

unsigned long next_call(void) {
  ledger l = lock();
  l.counts.calls++;
  unlock(&l);
  return l.counts.calls;
}

static void rotate(ledger *l, bool in_any_case) {
  if (in_any_case || !l->counts.newest || l->counts.used_by_newest > limit / SEGMENTS_IN_LIMIT) {
    mkdir(locate(ROTATED, ++l->counts.newest, "").text, 0700);
    l->counts.used_by_newest = 0;
  }
}

unsigned long next_launch(void) {
  ledger l = lock();
  rotate(&l, ++l.counts.launches % SEGMENT_LAUNCHES == 0);
  unlock(&l);
  return l.counts.launches;
}

void next_command(void) {
  ledger l = lock();
  rotate(&l, false);
  unlock(&l);
}

static bool is_whole(const char *name, size_t size) {
  struct stat status;
  return !stat(name, &status) && (size_t)status.st_size == size;
}

blob_name store_blob(enum shelf shelf, const void *bytes, size_t size) {
  blob_name name = name_blob(bytes, size);
  ledger l = lock();
  path target = locate(shelf, l.counts.newest, name.text);
  bool stored = is_whole(target.text, size);
  for (unsigned long long s = l.counts.oldest; shelf == ROTATED && s < l.counts.newest; s++) {
    if (stored) break;
    path older = locate(ROTATED, s, name.text);
    stored = is_whole(older.text, size) && !rename(older.text, target.text);
  }
  if (!stored && shelf == ROTATED) make_space(&l, on_disk(size));
  if (!stored) write_file(target.text, O_TRUNC, bytes, size);
  unlock(&l);
  return name;
}

void store_line(enum shelf shelf, const char *line, size_t size) {
  ledger l = lock();
  if (shelf == ROTATED) make_space(&l, size);
  write_file(locate(shelf, l.counts.newest, "journal").text, O_APPEND, line, size);
  if (syncs) syncfs(l.file);
  unlock(&l);
}
