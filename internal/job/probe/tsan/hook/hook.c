// The sanitizers' runtimes look these functions up by name, and no other program calls them.
// They make only raw system calls, which the detector does not see, and so order no threads.
#define _GNU_SOURCE
#include <errno.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

extern void __sanitizer_set_report_path(const char *) __attribute__((weak));
extern int on_exit(void (*)(int, void *), void *) __attribute__((weak));

// The question is its kind, then 1 and the program's own exit status once that is known.
static unsigned char question[3];

static void note_status(int status, void *unused) {
  question[1] = 1;
  question[2] = status;
}

// ask returns the length of racedesk's answer, which is 0 if it cannot be reached.
static long ask(char kind, char *answer, long size) {
  static const struct sockaddr_un address = {AF_UNIX, "\0" SOCKET};
  int saved = errno;
  question[0] = kind;
  long length = 0, fd = syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (syscall(SYS_connect, fd, &address, offsetof(struct sockaddr_un, sun_path) + sizeof SOCKET) == 0 &&
      syscall(SYS_sendto, fd, question, sizeof question, MSG_NOSIGNAL, NULL, 0) > 0)
    while ((length = syscall(SYS_read, fd, answer, size)) < 0 && errno == EINTR) {}
  syscall(SYS_close, fd);
  errno = saved;
  return length < 0 ? 0 : length;
}

void __tsan_on_initialize(void) {
  static char log_path[4096];
  if (on_exit) on_exit(note_status, NULL);
  if (!__sanitizer_set_report_path || !ask('s', log_path, sizeof log_path - 1)) return;
  if (log_path[0] == '!') syscall(SYS_exit_group, 0);
  __sanitizer_set_report_path(log_path);
}

// The result says whether the detector's exit status replaces the program's own.
int __tsan_on_finalize(int reported) {
  char excused;
  return reported && !ask('e', &excused, 1);
}

// This holds where a script replaces ASAN_OPTIONS, and the variable where a program has defaults of its own.
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }
