#include "node/daemon/stack_service.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "node/daemon/detach.h"

static struct stack_sampler *start_sampler(const struct node_settings *settings)
{
    struct sample_writer *writer;
    if (sample_writer_open(&writer, settings->run_directory, settings->run_id, settings->segment_bytes,
                           settings->segment_age_ns) != 0)
        return NULL;
    return stack_sampler_start(writer, settings->asks_debuginfod);
}

void stack_service_follow(struct stack_sampler **sampler, const struct node_settings *settings, int client,
                          const struct node_message *message, int ancestor)
{
    uint64_t clock_offset_ns = 0;
    clock_namespace_offset(&clock_offset_ns);
    bool is_in_reach =
        message->pid_namespace == proc_pid_namespace() && message->clock_offset_ns == clock_offset_ns;
    if (is_in_reach && !*sampler)
        *sampler = start_sampler(settings);
    if (is_in_reach && *sampler)
        stack_sampler_follow(*sampler, &message->request, ancestor);
    else
        file_close(ancestor);
    node_message_send(client,
                      &(struct node_message){.news = is_in_reach ? NODE_FOLLOWING : NODE_CANNOT_FOLLOW,
                                             .lacks = is_in_reach && !*sampler ? NODE_LACKS_STACKS : 0},
                      -1);
}

void stack_service_run(const struct node_settings *settings, int client)
{
    detach_from_rank(STACK_PROCESS_NAME, (int *[]){&client}, 1, settings->environment);
    stack_sampler_prepare();
    struct stack_sampler *sampler = NULL;
    struct node_message message;
    for (int error, ancestor;
         (error = node_message_receive(client, &message, &ancestor)) == 0 || error == -EINTR;)
        if (!error && message.news == NODE_FOLLOW)
            stack_service_follow(&sampler, settings, client, &message, ancestor);
        else if (!error && sampler)
            stack_sampler_unfollow(sampler, message.request.pid, message.request.end_ns);
    if (sampler)
        stack_sampler_stop(sampler);
    _exit(0);
}
