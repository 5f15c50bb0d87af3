// Preloaded, this lets a process write DISK_BYTES to files. Then the disk is full or, with DISK_KILLS, the process
// dies.
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int descriptor, const void* bytes, size_t count) {
  static size_t written = 0;
  if (descriptor <= STDERR_FILENO) return syscall(SYS_write, descriptor, bytes, count);
  const size_t room = strtoul(getenv("DISK_BYTES"), NULL, 10) - written;
  if (room == 0 && count > 0) {
    if (getenv("DISK_KILLS") != NULL) raise(SIGKILL);
    errno = ENOSPC;
    return -1;
  }
  if (count > room) count = room;
  written += count;
  return syscall(SYS_write, descriptor, bytes, count);
}
