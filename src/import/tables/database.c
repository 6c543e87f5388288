#include "import/tables/database.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

#define MAGIC "SQLite format 3"
#define VALUE_BYTES_MAX (8 << 20)

/* Offsets in the file's header. */
enum {
    HEADER_PAGE_SIZE = 16,
    HEADER_JOURNAL = 18,
    HEADER_PAGE_COUNT = 28,
    HEADER_SIZE = 100,
};

#define JOURNAL_WAL 2

bool database_fail(struct database *database, const char *format, ...)
{
    char what[2048];
    FORMAT_VARARGS(vsnprintf, what, sizeof what, format);
    if (!database->error)
        database->error = heap_format("%s: %s", database->path, what);
    return false;
}

/* Returns the file's size, or a negative errno. */
static int64_t read_header(const char *path, uint8_t header[HEADER_SIZE])
{
    memset(header, 0, HEADER_SIZE);
    int fd = file_open(path, O_RDONLY | O_NONBLOCK, 0);
    int64_t result = fd < 0 ? fd : file_read(fd, header, HEADER_SIZE);
    result = result < 0 ? result : lseek(fd, 0, SEEK_END);
    file_close(fd);
    return result;
}

bool database_is_one(const char *path)
{
    uint8_t header[HEADER_SIZE];
    read_header(path, header);
    return memcmp(header, MAGIC, sizeof MAGIC) == 0;
}

static uint64_t big_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* SQLite would read the missing part of a last page as zeros. */
static bool check_header(struct database *database, uint8_t header[HEADER_SIZE])
{
    int64_t size = read_header(database->path, header);
    if (size <= 0)
        return database_fail(database, "%s", size ? file_error_text((int)size) : "the file is empty");
    if (memcmp(header, MAGIC, sizeof MAGIC) != 0)
        return database_fail(database,
                             "it does not start as a SQLite database does; unpack it if it is an archive");
    uint64_t page_size = big_endian(header + HEADER_PAGE_SIZE, 2);
    uint64_t whole_size = (page_size == 1 ? 65536 : page_size) * big_endian(header + HEADER_PAGE_COUNT, 4);
    if ((uint64_t)size < max_u64(whole_size, HEADER_SIZE))
        return database_fail(
            database,
            "the database is cut short at byte %" PRId64 "; copy it again, once its writer has ended", size);
    return true;
}

/* For free(). To read a database in WAL mode SQLite makes files beside it, unless it is called immutable. */
static char *uri_of(const char *path, const uint8_t header[HEADER_SIZE])
{
    AUTO_FREE char *log = heap_format("%s-wal", path);
    bool is_immutable = header[HEADER_JOURNAL] == JOURNAL_WAL && access(log, F_OK) != 0;
    char *uri = heap_format("file:%s", path[0] == '/' ? "" : "./");
    for (; *path; path++)
        heap_append_format(&uri, "", "%%%02x", (unsigned char)*path);
    heap_append(&uri, "", is_immutable ? "?immutable=1" : "");
    return uri;
}

static const char *cause_of(int code)
{
    if (code == SQLITE_READONLY_ROLLBACK || (code & 0xff) == SQLITE_BUSY)
        return "its writer is still at work, or was killed part-way";
    if ((code & 0xff) == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return "the database is damaged";
    /* Nothing else is written. */
    if (code == SQLITE_FULL || code == SQLITE_IOERR_WRITE)
        return "there is no room to sort its rows in $TMPDIR or /var/tmp";
    return code == SQLITE_ERROR ? "its schema is not one that ergon knows" : "SQLite has failed";
}

static bool fail_as_sqlite_says(struct database *database, const char *table)
{
    int code = sqlite3_extended_errcode(database->connection);
    return database_fail(database, "cannot read %s: %s (%s)%s", table, cause_of(code),
                         sqlite3_errmsg(database->connection),
                         code == SQLITE_ERROR ? "; " UNKNOWN_SCHEMA_REMEDY : "");
}

bool database_open(struct database *database, const char *path)
{
    *database = (struct database){.path = path};
    uint8_t header[HEADER_SIZE];
    if (!check_header(database, header))
        return false;
    AUTO_FREE char *uri = uri_of(path, header);
    int result = sqlite3_open_v2(uri, &database->connection,
                                 SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    if (result != SQLITE_OK)
        return fail_as_sqlite_says(database, "it");
    sqlite3 *connection = database->connection;
    sqlite3_db_config(connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_drop_modules(connection, NULL);
    sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, VALUE_BYTES_MAX);
    return sqlite3_exec(connection, "PRAGMA cell_size_check = ON; PRAGMA temp_store = FILE", NULL, NULL,
                        NULL) == SQLITE_OK ||
           fail_as_sqlite_says(database, "it");
}

char *database_close(struct database *database)
{
    sqlite3_close(database->connection);
    return database->error;
}

struct query query_start(struct database *database, const char *table, const char *format, ...)
{
    struct query query = {.database = database, .table = table};
    va_list arguments;
    va_start(arguments, format);
    char *sql = heap_checked(sqlite3_vmprintf(format, arguments));
    va_end(arguments);
    if (!database->error &&
        sqlite3_prepare_v2(database->connection, sql, -1, &query.statement, NULL) != SQLITE_OK)
        fail_as_sqlite_says(database, table);
    sqlite3_free(sql);
    return query;
}

bool query_next(struct query *query)
{
    int result = query->database->error ? SQLITE_DONE : sqlite3_step(query->statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        fail_as_sqlite_says(query->database, query->table);
    query->has_row = result == SQLITE_ROW;
    return query->has_row;
}

void query_end(struct query *query)
{
    sqlite3_finalize(query->statement);
}

const char *query_text(const struct query *query, int column)
{
    const unsigned char *text = sqlite3_column_text(query->statement, column);
    return text ? (const char *)text : "";
}

char *query_say(const struct query *query, int column, const char *what)
{
    return warning_new(WARN_AT_VALUE, query->database->path, query->table, (int64_t)query_id(query, 0),
                       sqlite3_column_name(query->statement, column), query_text(query, column), what);
}

bool query_fail(struct query *query, int column, const char *what)
{
    if (!query->database->error)
        query->database->error = warning_to_words(query_say(query, column, what));
    return false;
}

uint64_t query_whole(struct query *query, int column, uint64_t most)
{
    sqlite3_value *cell = sqlite3_column_value(query->statement, column);
    int type = sqlite3_value_type(cell);
    int64_t value = sqlite3_value_int64(cell);
    if (type == SQLITE_NULL || (type == SQLITE_INTEGER && value >= 0 && (uint64_t)value <= most))
        return (uint64_t)value;
    query_fail(query, column,
               type != SQLITE_INTEGER ? "which is not a whole number"
               : value < 0            ? "but it cannot be negative"
                                      : "which is too large");
    return 0;
}
