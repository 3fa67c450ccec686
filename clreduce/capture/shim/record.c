/* Lines of the journal: one before each call, and one with its result if it returns. */
#include "shim.h"

#include <unistd.h>

/* A line starts with its newline, so that one cut short by a kill does not spoil the next. */
static void begin(record *r) {
  r->out = open_memstream(&r->text, &r->size);
  PUT(r, "\n{");
}

unsigned long begin_call(record *r, const char *call) {
  unsigned long id = next_call();
  begin(r);
  PUT(r, "\"id\":%lu,\"process\":%d,\"call\":\"%s\"", id, (int)getpid(), call);
  return id;
}

void begin_addition(record *r, unsigned long call) {
  begin(r);
  PUT(r, "\"id\":%lu", call);
}

void begin_result(record *r, unsigned long call, cl_int status) {
  begin_addition(r, call);
  PUT(r, ",\"status\":%d", status);
}

void put_hex(record *r, const void *bytes, size_t size) {
  fputc('"', r->out);
  for (size_t i = 0; i < size; i++) PUT(r, "%02x", ((const unsigned char *)bytes)[i]);
  fputc('"', r->out);
}

void put_text(record *r, const char *text) {
  fputc('"', r->out);
  for (const unsigned char *c = (const unsigned char *)text; c && *c; c++) {
    if (*c < ' ' || *c == '"' || *c == '\\') PUT(r, "\\u%04x", *c);
    else fputc(*c, r->out);
  }
  fputc('"', r->out);
}

void put_sizes(record *r, const char *key, cl_uint count, const size_t *sizes) {
  PUT(r, ",\"%s\":[", key);
  for (cl_uint i = 0; sizes && i < count; i++) PUT(r, "%s%zu", COMMA(i), sizes[i]);
  PUT(r, "]");
}

void commit(record *r, enum shelf shelf) {
  PUT(r, "}");
  fclose(r->out);
  store_line(shelf, r->text, r->size);
  free(r->text);
}

void record_result(unsigned long call, cl_int status) {
  record r;
  begin_result(&r, call, status);
  commit(&r, KEPT);
}
