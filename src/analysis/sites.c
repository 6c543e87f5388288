#include "analysis/sites.h"

#include <stdlib.h>

/* A child tells its parent, so two nodes and two flags tell the site. */
static uint64_t key_of(struct site site)
{
    uint64_t start = site.after ? 2ULL * site.after + 1 : 2ULL * site.node;
    uint64_t end = site.before ? 2ULL * site.before + 1 : 2ULL * site.node;
    return start << 32 | end;
}

struct sample *sites_find(struct sites *sites, struct site site)
{
    uint32_t number = map_get(&sites->index, key_of(site));
    if (!number) {
        *VECTOR_PUSH(&sites->sites) = site;
        number = (uint32_t)sites->sites.count;
        map_put(&sites->index, key_of(site), number);
        VECTOR_RESERVE(&sites->samples, sites->sites.count * sites_width(sites));
    }
    return &sites->samples.items[(size_t)(number - 1) * sites_width(sites)];
}

void sites_free(struct sites *sites)
{
    free(sites->sites.items);
    free(sites->samples.items);
    map_free(&sites->index);
}
