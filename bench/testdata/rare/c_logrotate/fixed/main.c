#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t stats_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t log_mu = PTHREAD_MUTEX_INITIALIZER;
static long operations;
static struct { long segment, offset; } journal = {1, 4096};

static void count(void) {
    pthread_mutex_lock(&stats_mu);
    operations++;
    pthread_mutex_unlock(&stats_mu);
}

static void *rotate(void *arg) {
    pthread_mutex_lock(&log_mu);
    journal.segment++;
    journal.offset = 0;
    pthread_mutex_unlock(&log_mu);
    count();
    return arg;
}

static void append(long n) {
    count();
    pthread_mutex_lock(&log_mu);
    journal.offset += n;
    pthread_mutex_unlock(&log_mu);
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, rotate, NULL);
    usleep(40000);
    append(80);
    pthread_join(t, NULL);
    printf("segment %ld offset %ld\n", journal.segment, journal.offset);
    return journal.segment != 2 || operations != 2;
}
