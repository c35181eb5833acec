#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum { CONNS = 64, WORKERS = 4 };
enum { BUSY, IDLE };

static struct conn {
    atomic_int state;
    int broken;
    long uses;
} pool[CONNS];
static atomic_long released;

static void release(struct conn *c) {
    atomic_store(&c->state, IDLE);
    /* Race: an idle connection belongs to the sweeper. */
    c->uses++;
    atomic_fetch_add(&released, 1);
}

static void *worker(void *arg) {
    for (intptr_t i = (intptr_t)arg; i < CONNS; i += WORKERS)
        release(&pool[i]);
    return NULL;
}

static int sweep(void) {
    int renewed = 0;
    printf("%ld released\n", atomic_load(&released));
    for (int i = 0; i < CONNS; i++) {
        if (atomic_load(&pool[i].state) == IDLE && pool[i].broken) {
            pool[i].uses = 0;
            renewed++;
        }
    }
    return renewed;
}

int main(void) {
    pthread_t t[WORKERS];
    pool[42].broken = 1;
    for (intptr_t i = 0; i < WORKERS; i++)
        pthread_create(&t[i], NULL, worker, (void *)i);
    usleep(50000);
    int renewed = sweep();
    for (int i = 0; i < WORKERS; i++)
        pthread_join(t[i], NULL);
    return renewed > 1 || atomic_load(&released) != CONNS;
}
