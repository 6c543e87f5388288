#include "base/text/boolean.h"

#include <stdlib.h>
#include <strings.h>

#include "base/log.h"

bool boolean_parse(const char *text, bool *is_on)
{
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *is_on = i % 2;
            return true;
        }
    }
    return false;
}

bool boolean_read_variable(const char *name, bool *is_on)
{
    const char *value = secure_getenv(name);
    *is_on = false;
    if (!value || !value[0] || boolean_parse(value, is_on))
        return true;
    log_message("%s cannot be '%.200s'; it takes 1, true, yes or on, and 0, false, no or off", name, value);
    return false;
}

bool boolean_variable_is_on(const char *name)
{
    bool is_on;
    return boolean_read_variable(name, &is_on) && is_on;
}
