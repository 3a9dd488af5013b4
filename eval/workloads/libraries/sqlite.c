// Threads share one connection of the system's SQLite, which locks it for them.
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>

enum { THREADS = 2, ROWS = 3 };

static sqlite3 *database;

static void halve(sqlite3_context *context, int count, sqlite3_value **values) {
    sqlite3_result_double(context, sqlite3_value_double(values[count - 1]) / 2);
}

static int print_row(void *unused, int count, char **values, char **names) {
    for (int i = 0; i < count; i++)
        printf("%s = %s\n", names[i], values[i]);
    return 0;
}

static void *insert(void *number) {
    for (int row = 0; row < ROWS; row++) {
        char *text = sqlite3_mprintf("insert into t values (%d, %f, %Q)", (int)(long)number, row * 1.25, "it's");
        sqlite3_exec(database, text, NULL, NULL, NULL);
        sqlite3_free(text);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    sqlite3_open(":memory:", &database);
    sqlite3_create_function(database, "halve", 1, SQLITE_UTF8, NULL, halve, NULL, NULL);
    sqlite3_exec(database, "create table t (who, amount, note)", NULL, NULL, NULL);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, insert, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    const char *query = "select who, halve(sum(amount)), max(note) from t group by who order by who";
    int status = sqlite3_exec(database, query, print_row, NULL, NULL);
    return status | sqlite3_close(database);
}
