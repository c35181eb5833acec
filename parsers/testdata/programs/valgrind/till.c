// Provokes the Helgrind or DRD report that its argument names.
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int coins;

static void *pay(void *cell) { *(int *)cell = 1; usleep(200000); return 0; }
static void refund(int *cell) { *cell = 2; }

static void race(int *cell) {
  pthread_t thread;
  pthread_create(&thread, 0, pay, cell);
  usleep(100000);
  refund(cell);
  pthread_join(thread, 0);
}

int main(int argc, char **argv) {
  int local;
  if (strcmp(argv[1], "processes") == 0) fork();
  race(strcmp(argv[1], "stack") == 0 ? &local : &coins);
  wait(0);
}
