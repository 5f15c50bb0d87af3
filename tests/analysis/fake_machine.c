// Preloaded, it gives a process hardware counters and a sysfs tree that the machine need not have.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int glob(const char* pattern, int flags, int (*on_error)(const char*, int), glob_t* found) {
  char moved[4096];
  snprintf(moved, sizeof(moved), "%s%s", getenv("FAKE_ROOT"), pattern);
  return ((__typeof__(&glob))dlsym(RTLD_NEXT, "glob"))(moved, flags, on_error, found);
}

// By file descriptor: how far the group's two counters go on between readings. The last-level cache has no events.
static uint64_t paces[1024][2];
static uint64_t readings;

static long open_counter(const struct perf_event_attr* event, int leader) {
  uint64_t pace = 0;
  if (event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_CPU_CYCLES) pace = 2000;
  if (event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_INSTRUCTIONS) pace = 5000;
  if (event->type == PERF_TYPE_HW_CACHE && event->config == 0x00000) pace = 800;  // L1 data, reads, accesses
  if (event->type == PERF_TYPE_HW_CACHE && event->config == 0x10000) pace = 100;  // and misses
  if (getenv("FAKE_FORBIDDEN") || pace == 0) {
    errno = pace == 0 ? ENOENT : EACCES;
    return -1;
  }
  const int file = open("/dev/null", O_RDONLY);
  paces[leader < 0 ? file : leader][leader >= 0] = pace;
  return file;
}

long syscall(long number, ...) {
  long words[6];
  va_list arguments;
  va_start(arguments, number);
  for (int index = 0; index < 6; ++index) words[index] = va_arg(arguments, long);
  va_end(arguments);
  if (number == SYS_perf_event_open) return open_counter((const struct perf_event_attr*)words[0], (int)words[3]);
  return ((__typeof__(&syscall))dlsym(RTLD_NEXT, "syscall"))(number, words[0], words[1], words[2], words[3], words[4],
                                                             words[5]);
}

ssize_t read(int file, void* data, size_t size) {
  if (file < 0 || file >= 1024 || paces[file][0] == 0)
    return ((__typeof__(&read))dlsym(RTLD_NEXT, "read"))(file, data, size);
  ++readings;
  const uint64_t group[] = {2, readings, readings, readings * paces[file][0], readings * paces[file][1]};
  memcpy(data, group, sizeof(group));
  return sizeof(group);
}

int close(int file) {
  if (file >= 0 && file < 1024) paces[file][0] = 0;
  return ((__typeof__(&close))dlsym(RTLD_NEXT, "close"))(file);
}
