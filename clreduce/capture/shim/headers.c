/* Holds a build until clreduce has saved its headers, which the application may soon delete. */
#include "shim.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Sends the build's line of the journal. clreduce hangs up when it is done. */
void save_headers(const char *line, size_t size) {
  const char *name = getenv("CLREDUCE_SOCKET");
  if (!name) return;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path, name, sizeof address.sun_path - 1);
  int peer = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  bool connected = !connect(peer, (struct sockaddr *)&address, sizeof address);
  while (connected && size) {
    ssize_t sent = send(peer, line, size, MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) break;
    line += sent;
    size -= sent;
  }
  shutdown(peer, SHUT_WR);
  for (char byte; connected && recv(peer, &byte, 1, 0) < 0 && errno == EINTR;) continue;
  close(peer);
}
