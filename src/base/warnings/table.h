/* Every warning, and its wording. Include codes.h, not this file.
 *
 * WARNING(NO_EXIT, ...) has the code no-exit. Programs depend on codes and on the names of fields, so only
 * the words around them may change. Say what happened, why, and what to do.
 *
 * The wording is a printf format with %s, %d, %u, %x, %f and the sizes l and z. {name:...} makes what it
 * encloses a field, which is a number if that is one conversion of a number. A %s outside every field takes
 * another warning, such as a cause, or a few words of ergon's own.
 *
 * A CONTEXT adds words and fields to the warning that it takes, which keeps its own code. */

/* Contexts */
CONTEXT(INCOMPLETE, "the run is incomplete: %s");
CONTEXT(ON_HOST, "on {hosts:%s}, %s");
CONTEXT(ON_HOSTS, "%s (on {hosts:%s})");
CONTEXT(IN_RUN, "{run:%s}: %s");
CONTEXT(ON_SIDE, "{side:%s}: %s");
CONTEXT(TIMES, "%s ({times:%lu} time%s)");
CONTEXT(MORE_UNITS, "%s; the same holds for {more_units:%zu} more unit%s");
CONTEXT(OF_EVENTS, "{events:%s}: %s");
CONTEXT(IN_VOLUME, "%s; {effect:%s}");
CONTEXT(DID_YOU_MEAN, "; did you mean '{nearest:%s}'?");

/* The run's processes and files */
WARNING(ONE_SEGMENT, "{file:%s} is one segment of a run");
WARNING(PROCESS_FILES_GONE, "{file:%s} is gone, so only its archived part is left");
WARNING(BLOCKS_MISSING, "{file:%s} has {blocks:%lu} of the {written:%lu} blocks that its process wrote");
WARNING(SEGMENTS_MISSING, "{file:%s} has none of the segments that its process wrote");
WARNING(BUFFERS_NOT_COLLECTED, "some threads' last records are counted, but their buffers could not be moved "
                               "into the run ({error:%s}); once it can be written to, run 'ergon report' on "
                               "this machine again");
WARNING(STILL_RUNNING, "process {processes:%s} still running; the report has what is recorded so far");
WARNING(NO_EXIT, "process {processes:%s} did not reach exit(), as after a kill, a crash or _exit(); every "
                 "span that had ended is counted");
WARNING(ENDED_BY_SIGNAL, "the command was ended by signal {signal:%u}");
WARNING(NO_PROCESS, "it holds no process");
WARNING(RANKS_DIED, "ranks that died: {ranks:%s}");
WARNING(RANKS_MISSING, "ranks that are missing: {ranks:%s}; they never started, or their nodes do not share "
                       "this directory");
WARNING(NO_RANK_CHOSEN, "--ranks (ERGON_RANKS) named none of this job's ranks, which are 0 to "
                        "{last_rank:%zu}");
WARNING(ENDED_BY_SIGSYS, "the command was ended by SIGSYS, which a seccomp filter sends for a system call "
                         "that it forbids. If the command runs without ergon, the call was ergon's: the "
                         "kernel's log has its number. Allow it, or make the filter return an error for it");
WARNING(ASSIST_TIME_NOT_KEPT, "[idle] includes the workers' time in assists, which the release that archived "
                              "this run did not keep; record it again to tell them apart");
WARNING(DEVICE_IDLE_NOT_KEPT, "a device's idle time is not known, as the release that archived this run did "
                              "not keep it; [all] is only the sum of its kernels");
WARNING(PROCESS_IS_A_COPY, "process {processes:%s} is left out of {host:%s}, as it is a copy of another "
                           "host's");

/* Events */
WARNING(EVENTS_UNAVAILABLE, "cannot count {events:%s}: %s");
WARNING(TOO_MANY_EVENTS, "the run has more events than a report holds; {event:%s} is left out");
WARNING(TOTAL_FROM_KERNEL, "{event:%s}: [all] has the kernel's own figure, since perf counted far fewer. "
                           "Perf misses setuid, setgid and unreadable programs, and pages that are mapped on "
                           "request, as by MAP_POPULATE");
WARNING(COUNTERS_DISABLED, "{program:%s} disabled ergon's counters, as prctl(PR_TASK_PERF_EVENTS_DISABLE) "
                           "does, so its spans have no counts; leave that call out, or use ergon_pause() for "
                           "it");
WARNING(PHASE_COUNTS_PARTIAL, "a process that is still running, or that ended without exit(), has only the "
                              "counts of its recording threads since its last pause or change of phase");
WARNING(EVENT_NOT_TAKEN, "not a CPU event, and no device took it%s");

/* Spans, and mistakes with the API */
WARNING(STRAY_END, "'{unit:%.200s}' was ended without being open on that thread; the end was ignored");
WARNING(END_SKIPPED, "'{unit:%.200s}' was still open when a span around it ended, and was ended with it");
WARNING(TOO_MANY_ASYNC, "'{unit:%.200s}' began while too many async spans were open, and was not recorded");
WARNING(SPANS_OVERLAP, "'{unit:%.200s}' began while a span was open on another thread; under --scope process "
                       "each counts the other's work too, so their counts are ambiguous");
WARNING(LATE_PHASE, "'{unit:%.200s}' was open when another thread changed the phase; its counts up to its "
                    "next span boundary are shown in the earlier phase");
WARNING(COUNTER_FELL, "a custom counter fell, so the spans that were open do not measure it");
WARNING(BAD_ASSIST, "ergon_assist_begin() was given a token that is zero or stale; it was ignored");
WARNING(ZERO_ID, "a span was begun with the id 0, and was not recorded");
WARNING(BAD_TOKEN, "ergon_async_end() was given a token that is zero, used or made up; it was ignored");
WARNING(REENTERED, "a call was ignored, because it came from a signal handler or a counter's callback that "
                   "had interrupted ergon");
WARNING(SPANS_NEVER_ENDED, "spans of {units:%s} never ended; they are shown apart, as [open], with what they "
                           "had cost by their thread's last record");
WARNING(UNNAMED_UNITS, "some spans are shown as '[unit N]': their id did not come from ergon_name(), or its "
                       "name could not be stored");
WARNING(NEVER_RESUMED, "nothing was recorded: the program was started paused, and has not called "
                       "ergon_resume(). Call it where measuring should begin, or leave out --start-paused");
WARNING(PROCESS_NEVER_RESUMED, "nothing was recorded of process {processes:%s}, which started paused and has "
                               "not called ergon_resume()");
WARNING(TOO_DEEP, "'{unit:%.200s}' began too deep in other spans; its work is under '[too deep]'");

/* Rotation and filters */
WARNING(GROUP_MISSED_BY_SEQUENCE,
        "some units never met a group, so cells are empty for {units:%s}: the sequence can lock onto the "
        "order of the calls; '--rotate balanced' gives every unit every group");
WARNING(TOO_FEW_CALLS, "some units had too few calls to meet every group, so cells are empty for {units:%s}: "
                       "run for longer, lower --interval, or count fewer events");
WARNING(COUNT_GUESSED, "a part never met the group, and is guessed from its time, in {units:%s}: count the "
                       "event with -e to be sure");
WARNING(HEAVY_TAIL, "the tail is too heavy to trust the interval of {units:%s}: a few calls dominate, or the "
                    "counted calls took a very different time from the rest; count the event with -e, or "
                    "leave the warm-up out with ergon_pause()");
WARNING(ALL_FILTERED, "no span passed the filters, so units have only their times");
WARNING(CHOSEN_ITERATIONS_ONLY, "events were counted for the chosen iterations only, and their totals cover "
                                "just those; time covers every call");

/* Energy and sensors */
WARNING(SAMPLER_DIED, "the sampler on {hosts:%s} died%s, and its telemetry and energy stop there");
WARNING(SAMPLER_RESTARTED, "the sampler on {hosts:%s} died%s, and there is a gap of {gap_s:%.3f} s in its "
                           "telemetry and energy");
WARNING(ENERGY_COUNTER_RESET, "the energy counter of {part:%s} was reset, and what it drew in that interval "
                              "is left out");
WARNING(ENERGY_COUNTER_STUCK, "the energy counter of {part:%s} never moved, so it is left out; a virtual "
                              "machine may show one that does not work");
WARNING(ENERGY_ENDS_EARLY, "energy covers only a part of the run: the program went on after a sensor's last "
                           "reading");
WARNING(ENERGY_OF_EXCLUDED_RANKS, "ranks that --ranks left out ran beside recorded ones, whose units may be "
                                  "given their energy");
WARNING(ENERGY_PASSES_OVERLAP, "some ranks began their second pass before others had ended their first, so "
                               "the energy of each pass is mixed with the other's");
WARNING(ENERGY_SHARED_BY_TIME, "{percent:%.0f}%% of the units' energy is shared by time, because the data "
                               "cannot separate the power of {units:%s}: they ran too briefly or always "
                               "together; a longer run may tell");
WARNING(ENERGY_FIT_POOR, "the units explain little of the power of {parts:%s}, so their energy is in doubt: "
                         "the sensor may be noisy, or other work may run on the node");
WARNING(ENERGY_PART_TOO_HIGH, "the energy counter of {part:%s} reads more than that of {whole:%s}, which "
                              "contains it, so it is left out");
WARNING(ENERGY_WHOLE_TOO_LOW, "the energy counter of {part:%s} {symptom:%s}, so it is left out, and what it "
                              "contains stands for it: {parts:%s}");

/* Benches and comparisons */
WARNING(EVENTS_DIFFER, "the events differ: only {side:%s} measured {events:%s}");
WARNING(SINGLE_RUNS, "the evidence is weak: each side is a single run, so the noise between runs is assumed "
                     "and not measured; small changes are missed, and a busy machine can fake large ones; "
                     "record repeats with 'ergon bench'");
WARNING(SINGLE_RUN, "the evidence is weak: {side:%s} is a single run, and is taken to be as noisy as the "
                    "other side; record repeats with 'ergon bench'");
WARNING(FEW_RUNS, "with fewer than {runs:%d} runs a side, only large changes can be told from noise");
WARNING(GATE_CANNOT_JUDGE, "the gate on {metric:%s} cannot judge {units:%s}: a side has no figure, no self "
                           "time, or only an estimate with no interval");
WARNING(BENCH_MARKER_DAMAGED, "the bench may be incomplete: {directory:%s}/ergon-bench is damaged, so the "
                              "number of runs that it should have is not known");
WARNING(BENCH_INCOMPLETE, "the bench is incomplete: it has {runs:%lu} of its {planned:%lu} runs");
WARNING(METRIC_IN_SOME_RUNS, "only {measuring:%lu} of the {runs:%lu} runs measured {metric:%s}");
WARNING(RUNS_NOT_REPEATS, "the runs are not repeats of one thing: their {condition:%s} differ, as "
                          "'{first:%.300s}' and '{second:%.300s}'");
WARNING(CONDITIONS_DIFFER, "the {condition:%s} differ: '{base:%.300s}' in base, '{new:%.300s}' in new");

/* Exports */
WARNING(DETAIL_DROPPED, "the oldest detail, {segments:%lu} segments, was dropped for --max-size and is left "
                        "out; record with a larger one, or with --no-archive");
WARNING(PROCESSES_UNFINISHED, "the run is incomplete: {count:%lu} of its processes still run, or did not "
                              "reach exit(); this is what they have recorded");
WARNING(UNTIMED_DISPATCHES, "dispatches that were imported with no timestamps are left out");
WARNING(OPEN_SLICES, "{spans:%lu} of the spans never ended; each is drawn up to the last record, with the "
                     "argument ergon:open");
WARNING(PARTIAL_SLICES, "{spans:%lu} of the spans lack some of their records; each is drawn with what is "
                        "left, and the argument ergon:partial");
WARNING(TIMELINE_EMPTY, "the timeline has no spans: {cause:%s}");
WARNING(PATHS_NOT_MEASURED, "{metric:%s} was not measured for {paths:%lu} of the paths, which are left out");
WARNING(METRIC_NOT_EXACT, "{metric:%s} is {method:%s}; 'ergon report --by path' says more");
WARNING(ASYNC_TIME_LEFT_OUT, "async spans and kernels take no thread's time; '--metric async-time' gives "
                             "theirs");
WARNING(METRIC_IS_ZERO, "{metric:%s} is 0 throughout, so the file is empty");
