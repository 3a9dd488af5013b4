// The calendar, and what holds of the clocks however long things take.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static void calendar(void) {
    time_t times[] = {0, -1, 951782400, 1104537599, 1230768000,
                      1735603200, 4107542400, -2208988800};
    char text[256];
    for (size_t i = 0; i < sizeof times / sizeof *times; i++) {
        struct tm date = *gmtime(&times[i]);
        strftime(text, sizeof text, "%a %A %b %B %c %C %d %D %e %F %g %G %H %I %j %k %l %m", &date);
        puts(text);
        localtime_r(&times[i], &date);
        strftime(text, sizeof text, "%M %p %P %r %R %s %T %u %U %V %w %W %y %z %Z %-d %_m %^a %%",
                 &date);
        printf("%s %s", text, ctime(&times[i]));
    }
    struct tm date = {.tm_year = 99, .tm_mon = 14, .tm_mday = -3, .tm_hour = 25, .tm_sec = -1};
    time_t time = mktime(&date);
    printf("%ld %d %s", time, date.tm_yday, asctime_r(&date, text));
    printf("%zu %g\n", strftime(text, 4, "%Y", &date), difftime(timegm(&date), 1));
    time = 1L << 62;
    printf("%p %m\n", gmtime(&time));
}

static long microseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void clocks(void) {
    long start = microseconds(CLOCK_MONOTONIC);
    usleep(2000);
    nanosleep(&(struct timespec){.tv_nsec = 3000000}, NULL);
    printf("%d\n", microseconds(CLOCK_MONOTONIC) - start >= 5000);

    long end = microseconds(CLOCK_REALTIME) + 2000;
    struct timespec deadline = {end / 1000000, end % 1000000 * 1000};
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL);
    struct timeval now;
    gettimeofday(&now, NULL);
    printf("%d %d\n", now.tv_sec * 1000000 + now.tv_usec >= end, time(NULL) >= now.tv_sec - 1);
    printf("%d %m\n", nanosleep(&(struct timespec){.tv_nsec = 1000000000}, NULL));
}

int main(void) {
    setenv("TZ", "UTC", 1);
    tzset();
    calendar();
    struct tm *shared = gmtime(&(time_t){0});
    ctime(&(time_t){400 * 86400});
    printf("%d\n", shared->tm_year);
    clocks();
}
