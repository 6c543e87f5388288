/* What the files of this folder share. */
#ifndef ERGON_STACKS_CAPTURE_STATE_H
#define ERGON_STACKS_CAPTURE_STATE_H

#include "base/containers/map.h"
#include "stacks/capture/periods.h"
#include "stacks/capture/rings.h"
#include "stacks/target/thread_times.h"
#include "stacks/tasks/tasks.h"

/* The events of one thread on one CPU: the timers, the one that records switches, and the timer of bursts.
 * The slow timer also records mappings, names, forks and exits. */
#define EVENT_SWITCHES TIMER_COUNT
#define EVENT_BURSTS (TIMER_COUNT + 1)
#define EVENT_COUNT (TIMER_COUNT + 2)

#define BURST_PERIOD_NS 100000

/* The events that were opened on one thread, and that its descendants inherit. */
struct event_set {
    struct command *command;
    struct opened_event {
        int fd; /* negative if it was not opened */
        uint64_t id;
    } events[][EVENT_COUNT]; /* for each ring */
};

/* The time of a short-lived thread that no sample stands for yet. */
struct debt {
    struct thread_record *thread;
    uint64_t ended_ns;
    uint64_t ns;
};

struct bursts {
    struct tasks *tasks;
    VECTOR(struct debt) debts;
    size_t oldest; /* those before it are settled */
    uint64_t debt_ns;
    bool is_on;        /* in some thread */
    uint64_t begin_ns; /* the ticks between these two count */
    uint64_t end_ns;
    uint64_t stopped_ns;
    uint64_t cost_ns;   /* of starting and stopping the last */
    uint64_t rested_ns; /* the next may not begin sooner */
    uint64_t due_ns;    /* when it will, or 0 */
};

/* While threads start too often, a command has events only in short windows: see duty_cycle.c. */
struct duty_cycle {
    enum cycle_state {
        CYCLE_OFF,
        CYCLE_GAP,
        CYCLE_WINDOW,
    } state;
    uint64_t stretch_ns; /* more CPU time than this between two starts is other work */
    uint64_t counted_since_ns;
    uint64_t cpu_before_ns;
    uint64_t ends;           /* of threads, since then */
    struct thread *creator;  /* that starts the most, or NULL */
    bool is_in_doubt;        /* after the last window */
    uint64_t mixed_until_ns; /* of the command's CPU time: until then, too much of it was other work */

    uint64_t due_ns; /* the end of this gap */
    uint64_t detached_ns;
    uint64_t attached_ns;
    uint64_t length_ns;  /* between the last two of those */
    uint64_t opening_ns; /* the CPU time that the last took */
    uint64_t gaps_ns;    /* in all, with their windows */

    unsigned window_steps;
    unsigned ticks[2];    /* in other threads, and in old ones */
    double slowdown;      /* of the others, in a window */
    uint64_t overhead_ns; /* in this one, for which no tick has been dropped yet */

    uint64_t looked_ns;
    int64_t earlier_ns; /* the CPU time that no record gave before the first gap */
    int64_t unsampled_ns;
    uint64_t old_unsampled_ns; /* the part of that which is of threads that outlived a gap */
    uint64_t unplaced_ns;      /* what was written off */
};

struct command {
    struct followed_command *followed;
    struct process_tree tree;
    VECTOR(struct event_set *) sets;
    struct map opened_on; /* from a thread's id to its set's number plus 1 */
    struct periods periods;
    uint64_t weight_ns;
    unsigned timer_count; /* that still run */
    bool samples_kernel;
    bool has_started;
    bool records_switches;
    bool signals_samples;
    unsigned events_to_enable; /* a bit each, for a second time */
    uint64_t started_ns;
    uint64_t cpu_ns;
    uint64_t cpu_before_ns; /* at the last review */
    struct switch_window {
        uint64_t start_ns;
        uint64_t count;
        uint64_t cpu_before_ns;
    } switches;
    uint64_t unswitched_ns; /* how long it went without switch records */
    struct bursts bursts;
    struct duty_cycle cycle;
};

/* How far each timer is into its period. The kernel keeps that for each CPU. */
struct timers {
    uint64_t elapsed_ns[TIMER_COUNT];
    uint64_t burst_elapsed_ns;
};

enum activity {
    ACTIVITY_UNKNOWN, /* there are no switch records to go by, so the scheduler's totals are read */
    ACTIVITY_AWAKE,   /* the next record will tell whether it has had a CPU */
    ACTIVITY_RUNNING,
    ACTIVITY_RUNNABLE,
    ACTIVITY_BLOCKED,
};

/* A thread's source_data. */
struct tracked {
    struct command *command;
    const struct event_set *set; /* whose records count, should it have two; NULL until one comes */
    enum activity activity;
    uint64_t added_ns;
    uint64_t born_ns;  /* 0 if that was not seen */
    uint64_t since_ns; /* its time is accounted for up to here */
    size_t ring;       /* where it runs */
    struct timers *timers;
    uint64_t young_until_ns;       /* 0 once those timers have ticked, other than in a burst */
    unsigned timers_on_beat;       /* a bit for each that has given a timely sample in this turn on a CPU */
    int64_t unsampled_ns;          /* its time on a CPU, less the weight of its samples */
    struct thread_times accounted; /* the scheduler's totals, as far as they are accounted for */
    uint64_t looked_ns;            /* when this wait's last snapshot was taken, or 0 */
    unsigned doubtful_ticks;       /* of this wait, at which it may have been awake */
    bool was_awake;                /* at that snapshot */
    uint64_t start_count;          /* of the threads and processes that it has lately started */
    uint64_t last_start_ns;        /* of the last of those, or 0 */
    uint64_t worked_ns;            /* on a CPU since then, as far as switch records tell */
    bool is_pinned;
    int pin;         /* then: the descriptor, or negative */
    uint64_t layout; /* of a main thread's process, in a gap */

    /* While its activity is unknown. */
    bool has_totals; /* `accounted` was read since then */
    bool lacks_past; /* it was running before it was followed */
    bool lost_samples;
    uint64_t gone_ns; /* when it was found to have ended, or 0 */
    int64_t unsampled_blocked_ns;
    int64_t unsampled_runnable_ns;
};

struct cpu {
    pid_t running; /* these are 0 if they are not known */
    pid_t left;    /* the last to be switched out */
    uint64_t left_stream;
    uint64_t left_ns;
};

/* The sampler's own clock, for threads that are off the CPU. It ticks at a random time in each period. */
struct wait_clock {
    uint64_t period_ns;
    uint64_t period_end_ns;
    uint64_t tick_ns;
    uint64_t blocked_ns; /* when a thread last blocked, or may have */
    uint64_t quiet_ns;   /* the last long time in which none did */
    uint64_t punctual_ns;
    bool is_punctual;
    uint64_t spent_ns; /* of the sampler's CPU time, since the last tick */
    uint64_t cost_ns;  /* the recent mean of that */
};

struct capture {
    struct tasks *tasks;
    int epoll;
    int signals; /* readable after a SIGIO */
    struct rings rings;
    struct cpu *cpus; /* for each ring; NULL until they are open */
    VECTOR(struct command *) commands;
    VECTOR(struct event_set *) sets; /* NULL once closed */
    struct map events;               /* from an id to its set's number * EVENT_COUNT + its place + 1 */
    unsigned short seed[3];
    struct wait_clock wait_clock;
    double busy_cpus; /* of all commands, at the last review */
    uint64_t reviewed_ns;
    uint64_t own_cpu_ns;    /* then */
    uint64_t rested_cpu_ns; /* at the end of the last step */
    uint64_t next_search_ns;
    bool lost_records; /* since the last search of /proc */
};

static inline struct tracked *tracked(const struct thread *thread)
{
    return thread->source_data;
}

/* events.c */

/* A bit for each that is on when a command starts. */
unsigned events_at_start(const struct command *command);

/* Opens a command's events, which start at its exec if `starts_at_exec`. Returns 0 or a negative errno. */
int events_open(struct capture *capture, struct command *command, bool starts_at_exec);

/* Opens them again, on each thread that it now has. They start at once. For a window, there is only that of
 * bursts, which is off, and which records all that the others would. */
void events_reopen(struct capture *capture, struct command *command, bool is_window);

/* Returns NULL if that thread has only those that it inherited. */
const struct event_set *events_opened_on(const struct command *command, pid_t tid);

/* `events` has a bit for each. A thread that is being created meanwhile may copy the old state, so the second
 * enables them again a little later. Closing an event instead of disabling it would stop the kernel from
 * trading events between threads, which makes a switch several times dearer. */
void events_enable(const struct capture *capture, struct command *command, unsigned events, bool is_on);
void events_confirm(const struct capture *capture, struct command *command);

/* A thread that is being created meanwhile may keep the timer on. */
void events_switch_bursts(const struct capture *capture, const struct command *command, bool is_on);

/* Sets whether each sample sends SIGIO to the calling thread. */
void events_signal_samples(const struct capture *capture, struct command *command, bool signals);

void events_close(struct capture *capture, struct command *command);

/* Keeps a thread from trading its timers to its later children, with which they would end before a tick. */
void events_pin_timers(struct thread *thread);
void events_unpin_timers(struct thread *thread);

/* Whether every thread that had them has ended. */
bool events_are_unused(const struct command *command);

/* Returns NULL for one that is closed. */
const struct event_set *events_find(const struct capture *capture, uint64_t id, unsigned *event);

/* threads.c */

struct thread *threads_add(struct capture *capture, struct command *command, struct process *process,
                           pid_t tid, const char *name, uint64_t time_ns);

/* Adds one whose start was not seen, and its process if need be. */
struct thread *threads_discover(struct capture *capture, struct command *command, pid_t pid, pid_t tid,
                                uint64_t time_ns);
void threads_end(struct capture *capture, struct thread *thread, uint64_t time_ns);

/* Ends the other threads of its process too. */
void threads_exec(struct capture *capture, struct thread *thread, const char *name, uint64_t time_ns);

/* Makes their activity unknown: that of a command's threads, or with NULL of all. */
void threads_lose_track(struct capture *capture, const struct command *command, uint64_t time_ns);

/* Brings a command's processes, threads and mappings up to date from /proc. */
void threads_search_proc(struct capture *capture, struct command *command, uint64_t time_ns);

/* review.c */

#define SWITCH_HERTZ_MAX 20000

/* Whether there are too many commands for the fast timer. */
bool review_is_crowded(const struct capture *capture);

/* All records up to `now_ns` are taken. */
void review_costs(struct capture *capture, uint64_t now_ns);

/* records.c */

void records_take(struct capture *capture, const struct record *record);

/* on_cpu.c */

enum missed_tick {
    MISSED_IN_KERNEL,
    MISSED_LOST,
};

/* Accounts for a running thread's time, and records the ticks that are overdue by `margin_ns`. Returns how
 * many those are. */
uint64_t on_cpu_advance(struct thread *thread, uint64_t time_ns, uint64_t margin_ns, enum missed_tick cause);
void on_cpu_sample(struct thread *thread, const struct record *record, enum timer timer);
void on_cpu_burst_sample(struct thread *thread, const struct record *record);
void on_cpu_switch_in(struct capture *capture, struct thread *thread, const struct record *record);
void on_cpu_switch_out(struct capture *capture, struct thread *thread, const struct record *record);

/* Any other record also shows that its thread is running. */
void on_cpu_notice(struct capture *capture, struct thread *thread, const struct record *record);

/* bursts.c */

/* A thread that lives for longer keeps its own time. */
#define SHORT_LIFE_NS 1000000000

bool bursts_are_needed(const struct command *command);

/* Returns whether the unsampled time of a thread that ends has become its command's debt. */
bool bursts_take_over(struct thread *thread, uint64_t time_ns);

/* How much of that time was in the latest burst. */
uint64_t bursts_overlap_ns(const struct command *command, uint64_t from_ns, uint64_t to_ns);

/* Returns the weight of a burst's tick, having taken that off the debt; or 0 if it is not to be recorded. */
uint64_t bursts_pay(struct thread *thread, bool is_in_kernel, uint64_t time_ns);

/* Has the timer stopped again if it has ticked since it was stopped. */
void bursts_note_tick(struct command *command, uint64_t time_ns);

/* For when ticks go missing that were not in the kernel. */
void bursts_cut_short(struct command *command, uint64_t time_ns);

/* These come before and after the records of a step. The second returns when the next step is due. */
void bursts_stop_if_due(struct capture *capture, struct command *command, uint64_t now_ns);
uint64_t bursts_plan(struct capture *capture, struct command *command, uint64_t now_ns);

void bursts_start(struct capture *capture, struct command *command, uint64_t length_ns);

/* The first returns the debt that is left, which is then the caller's. The second records it. */
uint64_t bursts_hand_over(struct command *command);
void bursts_finish(struct command *command);

/* duty_cycle.c */

void duty_cycle_note_start(struct capture *capture, struct thread *parent, uint64_t time_ns);
void duty_cycle_note_end(struct capture *capture, struct thread *thread, uint64_t time_ns);

/* For a sample outside a window. */
void duty_cycle_note_tick(struct thread *thread, uint64_t time_ns);

/* Like bursts_pay(). */
uint64_t duty_cycle_pay(struct thread *thread, bool is_in_kernel, uint64_t time_ns);

/* All records up to `now_ns` are taken. Returns when the next step is due. */
uint64_t duty_cycle_step(struct capture *capture, struct command *command, uint64_t now_ns);

/* Comes before the command's threads are ended. */
void duty_cycle_finish(struct capture *capture, struct command *command, uint64_t now_ns);

/* gap_time.c */

void gap_time_begin(struct command *command);

/* These add to its unsampled time: the first as of the last look at its tree, and the second after a new one,
 * in which it also follows execs. */
void gap_time_count(struct command *command);
void gap_time_look(struct capture *capture, struct command *command, uint64_t now_ns);

/* Records all but `kept_ns` of that time, without a stack or a thread, spread over the last gap. */
void gap_time_write_off(struct capture *capture, struct command *command, uint64_t kept_ns, uint64_t time_ns);

/* reattach.c */

/* Notes what it takes to find execs and orphans. Returns false if a process could not be followed through a
 * gap. */
bool reattach_prepare(struct capture *capture, struct command *command);

/* For the processes of the last look at its tree. An exec that it finds is put at `time_ns`. */
void reattach_follow_execs(struct capture *capture, struct command *command, uint64_t time_ns);

/* off_cpu.c */

/* Samples the threads that are off the CPU, at each tick up to `time_ns`. */
void off_cpu_tick_until(struct capture *capture, uint64_t time_ns);
void off_cpu_restart_clock(struct capture *capture, uint64_t time_ns);

/* Returns when a tick may need a snapshot, or UINT64_MAX. */
uint64_t off_cpu_next_look_ns(struct capture *capture, uint64_t now_ns);

void off_cpu_note_wait(struct capture *capture, uint64_t time_ns);

/* Ends a wait for an event or a CPU. */
void off_cpu_end(struct capture *capture, struct thread *thread, uint64_t time_ns);

/* scheduler_totals.c */

/* Accounts for the time of each thread whose activity is unknown. All records up to `now_ns` are taken. */
void scheduler_totals_read(struct capture *capture, uint64_t now_ns);

#endif
