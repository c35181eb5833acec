#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

struct request {
    pthread_mutex_t mu;
    pthread_cond_t cv;
    long key, answer;
    int done;
};

static struct request slot = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 21, 0, 0};

static void *serve(void *arg) {
    struct request *r = arg;
    long answer = r->key * 2;
    pthread_mutex_lock(&r->mu);
    r->answer = answer;
    r->done = 1;
    pthread_cond_signal(&r->cv);
    pthread_mutex_unlock(&r->mu);
    return NULL;
}

static int await(struct request *r, long ms) {
    struct timespec at;
    clock_gettime(CLOCK_REALTIME, &at);
    at.tv_nsec += ms * 1000000;
    at.tv_sec += at.tv_nsec / 1000000000;
    at.tv_nsec %= 1000000000;
    pthread_mutex_lock(&r->mu);
    int rc = 0;
    while (!r->done && rc != ETIMEDOUT)
        rc = pthread_cond_timedwait(&r->cv, &r->mu, &at);
    int done = r->done;
    pthread_mutex_unlock(&r->mu);
    return done;
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, serve, &slot);
    int ok = await(&slot, 60);
    if (!ok) {
        /* Race: the worker has not let go of the slot. */
        slot.key = 0;
    }
    pthread_join(t, NULL);
    puts(ok ? "answered" : "timed out");
    return ok && slot.answer != 42;
}
