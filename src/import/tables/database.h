/* A SQLite file from anywhere. It is only read, and none of its views, triggers or virtual tables is run. */
#ifndef ERGON_IMPORT_TABLES_DATABASE_H
#define ERGON_IMPORT_TABLES_DATABASE_H

#include <sqlite3.h>

#include "base/containers/heap.h"

#define UNKNOWN_SCHEMA_REMEDY "import the files that 'rocpd convert --output-format csv' makes of it"

struct database {
    const char *path;
    char *error; /* the first, after which no more rows come */
    sqlite3 *connection;
};

struct query {
    struct database *database;
    const char *table; /* for messages */
    sqlite3_stmt *statement;
    bool has_row;
};

/* Whether the file starts as SQLite's do. */
bool database_is_one(const char *path);

/* Close it also if this fails. */
bool database_open(struct database *database, const char *path);

/* Returns `error`, for free(). */
char *database_close(struct database *database);

/* Notes an error, and returns false. */
bool database_fail(struct database *database, const char *format, ...) PRINTF_LIKE(2);

/* The format is sqlite3_mprintf()'s. The first column names a row in messages. End it with query_end(). */
struct query query_start(struct database *database, const char *table, const char *format, ...);
bool query_next(struct query *query);
void query_end(struct query *query);

/* Names the file, the row and the cell, and goes on with `what`. For free(). */
char *query_say(const struct query *query, int column, const char *what);

/* Notes that as an error, and returns false. */
bool query_fail(struct query *query, int column, const char *what);

/* Gives 0 for NULL, and fails unless it is a whole number from 0 to `most`. */
uint64_t query_whole(struct query *query, int column, uint64_t most);

/* An id, which may have any 64 bits. */
static inline uint64_t query_id(const struct query *query, int column)
{
    return (uint64_t)sqlite3_column_int64(query->statement, column);
}

/* Empty for NULL. It lasts until the next row. */
const char *query_text(const struct query *query, int column);

#endif
