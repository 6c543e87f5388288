/* Every warning, and its wording. Include codes.h, not this file.
 *
 * WARNING(NO_EXIT, ...) has the code no-exit. Programs depend on codes and on the names of fields, so only
 * the words around them may change. Say what happened, why, and what to do.
 *
 * The wording is a printf format with %s, %d, %u, %x, %f and the sizes l and z. {name:...} makes what it
 * encloses a field, which is a number if it has only conversions of numbers. A %s outside every field takes
 * another warning, such as a cause, or a few words of ergon's own.
 *
 * A CAUSE is a warning in two parts, which are its fields `cause` and `remedy`.
 *
 * A CONTEXT adds words and fields to the warning that it takes, which keeps its own code. */

#define SEE_LIST "{hint:'ergon list' shows what works here}"
#define CUPTI_IS_SHARED "another profiler, such as torch.profiler, is using CUPTI, which serves one at a time"
#define LEAVE_CUPTI "run without it, or leave cuda out of --hooks"
#define USE_KNOWN_CUPTI "use the CUPTI of CUDA 12 or 13, or a later ergon"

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
CONTEXT(OF_SENSOR, "sensor {sensor:%s}: %s");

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
WARNING(THREADS_BY_PHASE_NOT_KEPT,
        "within a phase, thread 0 stands for several threads: the release that archived "
        "this run did not keep them apart, and --max-size has dropped the detail");
WARNING(ENDED_THREADS_MERGED,
        "thread 0 stands for many short threads: the summary merges them, and --max-size has dropped "
        "the detail that tells them apart; record with a larger --max-size");
WARNING(WINDOW_LACKS_DETAIL, "--max-size has dropped the detail before {from_s:%.3f} s, so the window leaves "
                             "out that time; give a later --from, or record with a larger --max-size");
WARNING(SLOWEST_LACKS_DETAIL,
        "--max-size has dropped some detail, of which only each unit's slowest few spans are "
        "left, so the list may lack others; ask for fewer, or record with a larger --max-size");
WARNING(PROCESS_IS_A_COPY, "process {processes:%s} is left out of {host:%s}, as it is a copy of another "
                           "host's");
WARNING(THREAD_RECORDS_END,
        "nothing is recorded of {thread:%s} from {from_s:%.3f} s after its process began%s{error:%s}");
WARNING(FILE_UNREADABLE, "{file:%s} cannot be read: {error:%s}");
WARNING(FILE_DAMAGED, "{file:%s} is damaged: {bytes:%lu} bytes of it were left out");
WARNING(RUN_IS_A_COPY, "{file:%s} is left out, as it is a copy of {other:%s}");
WARNING(SEGMENT_CUT_SHORT, "{file:%s} is cut short, or a segment after it is missing");
WARNING(SEGMENT_FOLLOWS_GAP, "{file:%s} follows records that are missing");
WARNING(MORE_WRITES_FAILED, "{file:%s} lacks more records, for which writes failed");
WARNING(WRITES_FAILED, "{file:%s} lacks a thread's records from {from_s:%.3f} s to {until_s:%.3f} s after it "
                       "began, when writes failed: {error:%s}");
WARNING(BUFFER_GONE,
        "{file:%s} leads to a buffer that is not on this machine or is gone, so a thread's last records are "
        "missing; 'ergon report' on the recording machine collects a buffer that is still there");
WARNING(BUFFER_DAMAGED, "{file:%s} is damaged and was left out");
WARNING(SEGMENT_MISSING, "{file:%s} is missing");
WARNING(SEGMENT_RANGE_MISSING, "{file:%s} is missing, and so are the next {more:%u}");
WARNING(META_MISSING, "{file:%s/meta} is missing or has no sound entry, so nothing is known of that process");
WARNING(COPY_LEFT_OUT, "{file:%s} is left out, as it is a copy");
WARNING(META_TORN, "{file:%s/meta} is damaged: it ends in the middle of an entry");
WARNING(MARKER_UNUSABLE,
        "{file:ergon-run} is {state:%s}, so the run is read as if it had this ergon's format");
WARNING(LANE_IS_A_COPY, "{file:%s/%u-%u.seg} is left out with its lane, as it is a copy");
WARNING(FOREIGN_HOST, "{file:%s} is left out, as another user than the run's owns it");
WARNING(ARCHIVED_WHILE_READ, "{file:%s} was archived faster than it could be read, so some of its latest "
                             "records may be left out; report again");
WARNING(SUMMARY_REBUILT,
        "{file:%s/summary} {state:%s}, so what it lacks was folded again from the detail files");
WARNING(SUMMARY_REBUILT_IN_PART, "{file:%s/summary} {state:%s}, so what it lacks was folded again, but only "
                                 "from the detail that --max-size had left");
WARNING(SUMMARY_LOST, "{file:%s/summary} {state:%s}, and a part of what it held is left out");
WARNING(META_WRITES_FAILED, "process {pid:%d} ({program:%.32s}) may lack totals, pauses, phases or warnings "
                            "from {from_s:%u.%03u} s after it began, when writes failed: {error:%s}");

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
WARNING(NO_ENERGY, "no energy was measured: %s");
CAUSE(NO_ENERGY_SENSOR,
      "this node shows no energy sensor (powercap, the perf power PMU, hwmon, Cray pm_counters or a GPU's)",
      "virtual machines seldom have one, a container needs /sys/devices/virtual/powercap unmasked, and on "
      "bare metal 'modprobe intel_rapl_msr' loads the driver for Intel and AMD processors");
WARNING(READINGS_LOST, "some sensor readings could not be written, the first {from_s:%.3f} s after "
                       "sampling began: {error:%s}");
WARNING(TOO_MANY_CHANNELS, "some channels are left out: a node may have {most:%d}");
CAUSE(SENSOR_HANGS_AT_OPEN, "it hangs: it did not open within {seconds:%u} s, and was dropped",
      "check its driver");
CAUSE(SENSOR_HANGS_AT_END, "it hangs when read, and gave no last reading", "check its driver");
CAUSE(SENSOR_NO_THREAD, "cannot start its thread: {error:%s}", "see 'ulimit -u'");
CAUSE(SENSOR_HANGS, "it hangs when read, and was dropped", "check its driver");
CAUSE(CHANNEL_HANGS, "'{part:%s} {channel:%s}' hangs when read, and was dropped", "check its driver");
WARNING(SENSOR_FAILED, "it cannot be read");
CAUSE(AMD_SMI_FAILED_TRIAL, "AMD SMI is not used: it {fate:%s} when it was tried", "%s, or update ergon");
CAUSE(LIBRARY_BROKEN, "cannot load {library:%s}: {error:%s}", "install %s again");
CAUSE(LIBRARY_TOO_OLD, "{library:%s} has no {symbol:%s}", "install a newer %s");
CAUSE(GPU_LIBRARY_CHANGED, "cannot {attempt:%s}: this release of {library:%s} has changed its structure",
      "update ergon");
CAUSE(GPU_CALL_FAILED, "{library:%s} cannot {attempt:%s}: {error:%s}", "%s");
WARNING(TOO_MANY_INTERFACES, "only the first {most:%d} of {interfaces:%u} interfaces are read");
CAUSE(POWER_EVENT_FAILED, "cannot open power/{event:%s}/: {error:%s}", "%s");
WARNING(POWER_EVENT_GARBLED, "the description of power/{event:%s}/ in sysfs is garbled");
WARNING(CPUMASK_GARBLED, "{directory:%s}/cpumask is garbled");
WARNING(POWER_READ_FAILED, "cannot read a counter: {error:%s}");
CAUSE(SENSOR_FILE_UNREADABLE, "cannot read {file:%s}: {error:%s}", "%s");
CAUSE(SENSOR_FILE_GARBLED, "{file:%s} is garbled: it does not hold the number that it should",
      "check its driver");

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
WARNING(ONLY_STACKS, "the run has no spans, so the file has no units; add --stacks for its functions");
WARNING(METRIC_IS_ZERO, "{metric:%s} is 0 throughout, so the file is empty");

/* Recording */
WARNING(FROM_PROGRAM, "%s");
WARNING(COUNTER_NOT_ADDED, "the counter '{counter:%.200s}' was not added: {cause:%s}");
WARNING(
    PROCESS_NOT_RECORDED,
    "process {pid:%d} ({program:%.64s}) was not recorded, because it cannot write to the run: {error:%s}%s");
WARNING(PRIVATE_BUFFER,
        "a buffer was kept in private memory ({error:%s}), where a crash would lose its last records%s");
WARNING(JUMPED_OUT, "a signal handler or a counter's callback jumped out of one of ergon's calls; that call "
                    "may be lost, and the spans that were open may not be measured");
WARNING(PROCESS_COUNTERS_FAILED,
        "not every counter could be opened for the whole process ({error:%s}): faults, switches and CPU time "
        "came from getrusage, and the rest are not measured");
WARNING(FILTER_IGNORED, "a filter was ignored: %s");
WARNING(THREAD_NOT_RECORDED, "a thread was not recorded: there was no memory for its buffer");
WARNING(THREAD_COUNTERS_FAILED,
        "a thread could not open all of its counters ({error:%s}): faults, switches and CPU time came from "
        "getrusage and its CPU clock, and its other events are not measured%s");
WARNING(
    FAULTS_UNPLACED,
    "system calls in a busy thread of {program:%s} mapped pages that ergon noticed only later, so those page "
    "faults are in [outside] and not in their units; count page-faults:u to leave out all such faults");
WARNING(COUNTERS_CLOSED, "the program closed ergon's counters; they were opened again, and the spans that "
                         "were open at the time are not measured");
WARNING(TOTAL_TOO_DEAR, "{event:%s} was not counted over the whole command, because that would slow each "
                        "context switch and fork; name it with -e to count it anyway");
WARNING(
    CHILDREN_UNACCOUNTED,
    "[all] may lack the work of {program:%s}'s children: it ignores SIGCHLD, so the kernel keeps no account "
    "of them once they end. With -e page-faults:u among the events, perf counts them where it is allowed");
WARNING(SWITCHES_OF_SURVIVORS,
        "[all] lacks some {event:%s}: a process has outlived the command, and the kernel tells of its ended "
        "threads and children only once it ends. End it within the command; or add page-faults:u to -e, so "
        "that perf counts them where it is allowed");
WARNING(PERF_MISSED_PART,
        "perf's counters missed a part of the command, so in [all] CPU time, faults and switches are the "
        "kernel's own figures, and other events cover only the recording threads. The kernel drops the "
        "counters of a setuid, setgid or unreadable program, and prctl() can disable them");
WARNING(FILES_REMOVED,
        "files of the run were removed while the command ran, so records may be missing from its start");
WARNING(RUNTIME_NOT_RECORDED,
        "process {pid:%d} ({program:%.64s}) has {runtime:%s}, which was not recorded: %s");
CAUSE(PROGRAM_IS_32_BIT, "it is a 32-bit program", "build it for 64 bits");
CAUSE(PROGRAM_IS_SETUID, "it is setuid or setgid, or has capabilities", "run a copy without those");
CAUSE(PROGRAM_IS_STATIC, "it is linked statically", "link it with shared libraries");
CAUSE(PROGRAM_USES_MUSL, "it is linked with musl", "build it with glibc");
CAUSE(LIBRARIES_UNREADABLE, "it cannot read ergon's libraries as its user or from its root",
      "install ergon where it can");
CAUSE(ENVIRONMENT_CLEARED, "it was started without ergon's environment",
      "pass on LD_PRELOAD and the ERGON_ variables");
WARNING(ONLY_TIME_RECORDED, "only time was recorded: {cause:%s}");
WARNING(SPANS_IN_INNER_RUN, "the spans of {program:%.64s} are not in this run but in {directory:%.300s}, "
                            "because another ergon (process {pid:%d}) started it");
WARNING(RECORDS_LOST, "process {pid:%d} ({program:%.32s}) lacks records from {from_s:%u.%03u} s after it "
                      "began, when writes failed: {error:%s}");
WARNING(DIRECTORY_REMOVED,
        "process {pid:%d} ({program:%.32s}) lacks records from {from_s:%u.%03u} s after it began, or "
        "earlier: its directory in the run was removed or moved ({error:%s})");

/* Starting and ending a run. These are only printed. */
WARNING(STDIN_IS_PIPE,
        "standard input is a pipe, which cannot be rewound for each run; redirect it from a file");
WARNING(PROCESSES_OUTLIVE_REPEAT, "processes outlive the command, and may slow the next run; their spans are "
                                  "kept, except in a warm-up, but are no part of the wall time");
WARNING(PROCESSES_OUTLIVE,
        "processes outlive the command: their spans are kept, but the wall time and the command's totals end "
        "here. To measure all of a daemon, keep it in the foreground");
WARNING(REPORT_NOT_WRITTEN,
        "cannot write {file:%s}: {error:%s}; 'ergon report --format {format:%s}' prints the same");
WARNING(CUDA_KERNEL_STUCK, "still counting {unit:%s} on cuda:{device:%u}. A counted kernel runs alone: if it "
                           "and another wait for each other, they never end; name both in --exclude");
WARNING(PLACEHOLDER_UNSET, "{variable:%s} is not set, so it adds nothing to the name of the run directory");
WARNING(TOO_FEW_DESCRIPTORS, "these events need a limit of {wanted:%lu} open files for each thread, and "
                             "'ulimit -Hn' is {limit:%lu}; some will not be counted");
WARNING(RUN_REMOVED,
        "{directory:%s} was removed while the command ran, so its records are lost from the start");
WARNING(
    ENDING_NOT_RECORDED,
    "cannot record how the command ended, so the run will say that ergon did not reach exit(): {error:%s}");
WARNING(PASSES_SKIPPED, "pass {pass:%zu} of {passes:%zu} {ending:%s}, so the later passes are not run");
WARNING(NO_NODE_PROCESS, "going on without the node process, which samples and archives: {cause:%s}");
WARNING(NODE_PART_NOT_STARTED, "the {part:%s} could not start on this node; check the limit on processes, "
                               "and the free space in {directory:%s}");
WARNING(NODE_PROCESS_LATE,
        "starting without waiting for the node process, which is not ready after {seconds:%d} s");
WARNING(NODE_PROCESS_LEFT, "not waiting for the node process, which will finish the run by itself; 'ergon "
                           "report' prints the summary");
WARNING(DEFAULT_KEPT, "keeping to the default: {cause:%s}");
WARNING(VARIABLES_NEED_LAUNCHER,
        "ignoring {variables:%s}: under ERGON=1 there is no launcher to act on that; use 'ergon run'");
WARNING(NOT_RECORDING, "not recording: {cause:%s}");
WARNING(RECORDING_WITHOUT_RANK, "recording without a rank: {cause:%s}");
WARNING(RECORDING_TIME_ONLY, "recording time only: {cause:%s}");
WARNING(MAX_SIZE_IGNORED, "ignoring ERGON_MAX_SIZE: it needs the ergon command, beside libergon or on PATH");
WARNING(JOB_SETTING_DIFFERS, "{file:%s}:{line:%u}: this job's '{key:%s}' differs from an earlier job's; all "
                             "jobs share one run, so the first decides");
WARNING(SETTINGS_UNUSED,
        "{file:%s}: ergon has no use for these rocprofv3 settings, and ignores them: {keys:%s}");
WARNING(DOUBLED_BACKSLASH, "{file:%s}:{line:%u}: {key:%s}: this pattern looks for a real backslash and a "
                           "'{letter:%.1s}'; for \\%.1s, write one backslash");

/* Hooks */
WARNING(RANGES_OUT_OF_MEMORY,
        "some of a runtime's ranges were not recorded: the process is out of memory or thread keys");
WARNING(RANGES_TOO_DEEP,
        "a runtime's ranges nested more than 1023 deep; the deeper ones count as part of their parent");
WARNING(RANGES_TOO_MANY_ASYNC,
        "a runtime had more than 1024 asynchronous ranges open; the others were not recorded");
WARNING(RANGES_TOO_MANY_DOMAINS,
        "a thread had ranges open in more than 16 domains; the others were not recorded");
WARNING(RANGE_POP_UNMATCHED, "a runtime popped a range that its thread had not pushed; that was ignored");
WARNING(RANGE_ENDED_OUT_OF_ORDER,
        "a runtime ended a range while later ones were open; those were cut short with it");
WARNING(RANGE_ENDED_ELSEWHERE,
        "a runtime ended a range on another thread; it lasted until its own thread's next range");
WARNING(BOEHM_COLLECTION_ABANDONED,
        "libgc abandoned a collection without notice, so that gc::collect lasted until the next");
WARNING(BOEHM_VERSION, "collections were not recorded: this is libgc {major:%u}.{minor:%u}, and the hook "
                       "knows the events of 7.6 to 8");
WARNING(CALLS_NOT_HOOKED,
        "some calls were not recorded, such as those of {function:%s} from {file:%s}: {cause:%s}");
WARNING(OWN_PROFILER_REFUSED,
        "the program's own profiler was refused, and sees no CUDA kernels: " CUPTI_IS_SHARED
        "; " LEAVE_CUPTI);
WARNING(CUPTI_SHARED,
        "CUDA kernels and copies are missing, here or in the program's own profile: " CUPTI_IS_SHARED
        "; " LEAVE_CUPTI);
WARNING(ITT_VERSION, "ITT tasks were not recorded: the program's ITT is not version 3, which the hook knows");
WARNING(KOKKOS_VERSION, "Kokkos kernels were not recorded: its tool interface is version {version:%lu}, and "
                        "the hook knows {oldest:%d} to {newest:%d}");
WARNING(KOKKOS_TOO_MANY_SECTIONS, "Kokkos had more than 4096 sections at once; the others were not recorded");
WARNING(MPI_SPAWN_NOT_RECORDED, "processes that MPI_Comm_spawn started were not recorded: {cause:%s}");
WARNING(NVTX_OTHER_TOOL, "NVTX ranges were not recorded: the program has an NVTX tool of its own");
WARNING(NVTX_VERSION,
        "NVTX ranges were not recorded: the program's NVTX is not version 3, which the hook knows");
WARNING(OMPT_INCOMPLETE, "OpenMP regions that Clang compiled were not recorded: this runtime does not report "
                         "every region, barrier and task; use a libomp built with LIBOMP_OMPT_OPTIONAL");
WARNING(OMPT_OTHER_TOOL,
        "OpenMP regions that Clang compiled were not recorded: the runtime takes one tool, and another is "
        "linked in or named in OMP_TOOL_LIBRARIES; run without it to record them");
WARNING(TORCH_COMPILE_NOT_RECORDED,
        "torch.compile's own ranges were not recorded, so any compiling is in the range around it: this "
        "PyTorch opens them in a way that the hook does not know; turn torch.profiler on too");
WARNING(PYTORCH_TOO_OLD, "PyTorch operators were not recorded: this libtorch lacks {symbol:%s}; the hook "
                         "needs PyTorch 1.13 or later");
WARNING(PYTORCH_ABI_MISMATCH,
        "PyTorch operators were not recorded: the hook does not fit {library:%.600s}, as {cause:%s}; update "
        "ergon, or set ERGON_PYTORCH_UNTRIED=1 to attach anyway, which may crash the program");
CAUSE(HOOKS_PATH_UNUSABLE,
      "running without hooks: the loader cannot take a path with ':' or ';' in it, as {library:%s} has",
      "move ergon");
CAUSE(NO_HOOKS_LIBRARY,
      "running without hooks: libergon-hooks.so is not in {directory:%s} beside this program",
      "install ergon again");
CAUSE(HOOK_VARIABLE_TAKEN,
      "running without the {hook:%s} hook: {variable:%s} already names another tool, {tool:%s}",
      "unset it to use the hook");
CAUSE(ROCM_SDK_NOT_FOUND,
      "ROCm kernels will not be recorded: librocprofiler-sdk.so is neither on the loader's path nor in "
      "Python's wheels",
      "name it in ROCPROFILER_REGISTER_LIBRARY, or leave rocm out of --hooks");
WARNING(KOKKOS_OTHER_TOOL, "Kokkos kernels were not recorded: the command gives Kokkos another tool");
WARNING(KOKKOS_HOOK_NOT_LOADED, "Kokkos kernels were not recorded: Kokkos started without loading the hook; "
                                "it must be built with Kokkos_ENABLE_LIBDL=ON, and find libergon-hooks.so in "
                                "KOKKOS_TOOLS_LIBS (before Kokkos 3.7, in KOKKOS_PROFILE_LIBRARY)");

/* Devices */
WARNING(KERNELS_UNFINISHED, "{count:%lu} of the kernels and transfers had not finished when the program "
                            "exited, and are left out; wait for the device before exiting");
WARNING(
    KERNELS_FAILED,
    "{count:%lu} of the kernels and transfers failed or were given no time by the runtime, and are left out");
WARNING(LIBERGON_VERSION, "kernels were not recorded: the program's libergon is not of release {version:%s}, "
                          "as libergon-devices.so is; use one installation for both");
WARNING(DEVICE_CANNOT_COUNT, "{device:%s:%u} ({name:%s}) cannot count {events:%s}: %s");
WARNING(
    DEVICE_GROUP_SPLIT,
    "group {group:%d} does not fit the counters of {device:%s:%u} ({name:%s}) in one pass, and was split");
WARNING(NO_SUCH_COUNTER, "the device has no such counter");
WARNING(COUNTER_DOES_NOT_FIT, "it does not fit in one pass, or there are too many groups");

/* CUDA */
WARNING(CUDA_RECORDS_LOST, "some CUDA kernels or copies were lost: %s");
WARNING(CUDA_RECORDS_DROPPED, "some CUDA kernels or copies were lost: CUPTI had no room for their records");
WARNING(CUDA_RECORDS_IN_DOUBT, "some CUDA kernels or copies may be missing: %s");
WARNING(CUDA_NO_FLUSH_THREAD,
        "the last CUDA kernels are recorded only at exit: cannot start a thread: {error:%s}");
WARNING(CUDA_ONLY_TIMED, "cannot count on {device:cuda:%u} ({name:%s}), so its kernels are only timed: %s");
WARNING(CUPTI_NO_VALUE, "CUPTI gave no value of {event:%s} for some kernels on {device:cuda:%u} ({name:%s})");
WARNING(
    CUPTI_ELAPSED_TOO_LONG,
    "{event:%s} depends on elapsed time, which with this CUPTI includes tens of microseconds of each launch "
    "call; for short kernels, use a metric of active cycles, or the CUPTI of CUDA 13.0 or 13.1");
CAUSE(CUPTI_UNDER_SANITIZER, "CUPTI's profiler cannot be loaded under a sanitizer",
      "build the program without one");
WARNING(CUDA_NOT_RECORDED, "CUDA kernels were not recorded: %s");
WARNING(CUDA_SOME_ONLY_TIMED,
        "some kernels on {device:cuda:%u} ({name:%s}) were only timed, since {cause:%s}");
WARNING(CUPTI_LAYOUT,
        "CUDA kernels and copies were not recorded, or only the first: {library:%s}, of version "
        "{version:%u}, gave a {record:%s} that is not laid out as ergon expects; " USE_KNOWN_CUPTI);
CAUSE(
    CUPTI_RECORD_SIZE,
    "{library:%s}, of version {version:%u}, has records of {size:%zu} bytes where ergon reads {expected:%zu}",
    USE_KNOWN_CUPTI);
WARNING(CUDA_RECORDS_STOPPED, "the later CUDA kernels and copies are missing, since CUPTI stopped giving "
                              "their records; most likely " CUPTI_IS_SHARED "; " LEAVE_CUPTI);
WARNING(CUDA_LAUNCH_UNSEEN, "some CUDA kernels or copies are under no span, since the call that launched "
                            "them was not seen, or came too long before their end");
WARNING(CUDA_COPIES_UNMATCHED,
        "some CUDA copies were left out: their records, from a CUPTI of version {version:%u}, match no call");
WARNING(CUDA_OTHER_CLOCK, "some CUDA kernels or copies were left out, since CUPTI timed them on another "
                          "clock; most likely " CUPTI_IS_SHARED "; " LEAVE_CUPTI);
CAUSE(CUDA_NO_SUCH_METRIC, "{chip:%s} has no such metric", "see 'ergon list --chip %s'");
CAUSE(CUDA_METRIC_MISSPELT, "{chip:%s} has no such metric", "did you mean '{nearest:%s}'?");
CAUSE(CUDA_SASS_METRIC,
      "a SASS metric is counted by patching the kernel and replaying it, which ergon never does",
      "use Nsight Compute");
CAUSE(CUDA_METRIC_NEEDS_PASSES,
      "it needs {passes:%zu} passes by itself on {chip:%s}, and ergon never replays a kernel",
      "count its parts, or use Nsight Compute");
CAUSE(CUDA_DRIVER_MISSING, "cannot load the driver: {error:%s}", "install NVIDIA's driver");
CAUSE(CUDA_DRIVER_LACKS, "libcuda.so.1 lacks {symbol:%s}", "install a driver for CUDA {oldest:%d} or later");
CAUSE(CUPTI_LACKS, "{library:%s} lacks {symbol:%s}", "use the libcupti of CUDA {oldest:%d} or later");
CAUSE(CUPTI_CANNOT_COUNT, "{library:%s} lacks {symbol:%s}", "metrics need the CUPTI of CUDA 12.6 or later");
CAUSE(CUPTI_NOT_PERMITTED, "only administrators may read the GPU's counters",
      "run as root, give a container CAP_SYS_ADMIN, or load the nvidia module with "
      "NVreg_RestrictProfilingToAdminUsers=0");
CAUSE(CUPTI_VIRTUAL_GPU, "the host has not allowed this virtual GPU to be profiled", "ask its administrator");
CAUSE(CUPTI_BUSY, "another process holds the GPU's counters",
      "stop the other profiler, pause DCGM, or count in one process a GPU");
CAUSE(CUPTI_NOT_STARTED, "CUPTI could not start",
      "check that the driver is no older than CUPTI, and that libnvperf_host.so and libnvperf_target.so are "
      "beside libcupti");
CAUSE(CUPTI_IN_USE, CUPTI_IS_SHARED, LEAVE_CUPTI);
WARNING(CUPTI_CALL_FAILED, "{call:%s} returned {result:%s} ({status:%d})%s%s");
CAUSE(CUPTI_TOO_NEW, "{library:%.512s} is too new for the driver, which is for CUDA {cuda:%d}",
      "update the driver");
CAUSE(CUPTI_NOT_LOADED, "cannot load CUPTI: {error:%s}", "correct ERGON_CUPTI_LIBRARY, or unset it");
CAUSE(CUPTI_NOT_FOUND, "libcupti was not found%s",
      "install the CUDA toolkit, or pip's nvidia-cuda-cupti (nvidia-cuda-cupti-cu12 for CUDA 12), or set "
      "ERGON_CUPTI_LIBRARY to the library's path");

/* ROCm */
WARNING(ROCM_COLLECTIVES,
        "ROCm kernels were only timed once the program had loaded collectives, since counting runs one "
        "kernel at a time and could hang them; set ERGON_ROCM_SERIALISE=1 to count anyway, if no two of its "
        "kernels must run at once on a GPU");
CAUSE(ROCM_NO_GPU, "rocprofiler-sdk found no GPU",
      "check that the amdgpu driver is loaded, and that a container has /dev/kfd and /dev/dri");
WARNING(
    ROCM_DRIVER_DENIED,
    "ROCm cannot use the GPUs: no permission to open /dev/kfd; join the group that owns it, usually render");
WARNING(ROCTX_NOT_RECORDED, "ROCTx ranges were not recorded: %s");
WARNING(ROCTX_PAUSES_IGNORED, "ROCTx pauses were not followed: %s");
WARNING(ROCM_NOT_RECORDED, "ROCm kernels were not recorded: %s");
WARNING(ROCM_SDK_VERSION, "ROCm kernels were not recorded: the program has rocprofiler-sdk "
                          "{version:%u.%u.%u}, and ergon supports only {supported:%d}.x; use ROCm 7");
CAUSE(ROCM_SDK_LACKS, "rocprofiler-sdk has no {symbol:%s}", "use that of ROCm 7");
CAUSE(ROCM_NOT_PERMITTED, "the driver denied permission", "run with CAP_PERFMON, or as root");
CAUSE(ROCM_COUNTERS_IN_USE, "another tool, such as rocprofv3, has the counters", "run without it");
WARNING(ROCM_CALL_FAILED, "rocprofiler_{call:%s} failed with status {status:%d} ({result:%s})");
WARNING(ROCM_STILL_SERIALISED,
        "ROCm kernels are still serialised: %s; if the program hangs, ask for no GPU counters");
WARNING(ROCM_GROUP_ONLY_TIMED,
        "the kernels of one group on {device:rocm:%u} ({name:%s}) were only timed: %s");
WARNING(
    ROCM_NO_VALUE,
    "rocprofiler-sdk gave no usable value of {event:%s} for some kernels on {device:rocm:%u} ({name:%s})");
CAUSE(ROCM_COUNTER_NEEDS_PASSES, "it needs more counters than one pass has",
      "count those that it is derived from");

/* OpenCL */
WARNING(OPENCL_QUEUE_NOT_RECORDED, "the commands of an OpenCL queue were not recorded: it refused profiling, "
                                   "or was created through an extension");
WARNING(OPENCL_TWO_LOADERS,
        "the process has two OpenCL loaders, and only the first one's commands were recorded");
WARNING(OPENCL_THREADS_UNKNOWN, "the threads of {device:opencl:%u} could not be told from the program's, so "
                                "its kernels' counts take in every thread but the main one");
WARNING(OPENCL_ONLY_TIMED, "the kernels of {device:opencl:%u} have times but no counts: {cause:%s}");
WARNING(OPENCL_EVENTS_FAILED, "some events could not be opened on the OpenCL runtime's threads: {error:%s}");
WARNING(OPENCL_FROM_GETRUSAGE, "a kernel's {event:%s} is the whole process's while it ran, from getrusage");
WARNING(OPENCL_KERNELS_OVERLAP, "some kernels on CPU devices have no counts, because other commands ran at "
                                "the same time; wait for each kernel, or use one in-order queue");

/* Imports */
CONTEXT(AT_LINE, "{file:%s}:{line:%lu}: %s");
CONTEXT(AT_CELL, "{file:%s}:{line:%lu}: {column:%.100s} is '{value:%.100s}', %s");
CONTEXT(AT_ROW, "{file:%s}: {table:%s}, id {id:%ld}: %s");
CONTEXT(AT_VALUE, "{file:%s}: {table:%s}, id {id:%ld}: {column:%s} is '{value:%.100s}', %s");
WARNING(FILE_MAY_BE_COPY, "{file:%s} starts with the same row as another file; if it is a copy, its work is "
                          "counted twice, so name the files that you want");
WARNING(CELL_MAY_BE_CUT, "and no line end follows; if the file is cut short, so is that cell");
WARNING(KERNEL_UNNAMED, "so such rows are shown as '[unnamed kernel]'");
WARNING(NOT_A_COUNT, "which is no count; such values are taken as not measured");
WARNING(COUNTS_ROUNDED, "so a spreadsheet may have rounded the counts; take the original file, or open the "
                        "column as text before saving");
WARNING(DURATIONS_ROUNDED, "which a spreadsheet has rounded, so durations are not exact; take the original "
                           "file, or open the column as text before saving");
WARNING(STARTS_ROUNDED,
        "which a spreadsheet has rounded; durations are not affected, but start times and the wall time are");
WARNING(TIMESTAMPS_ROUNDED, "{file:%s}: every Start_Timestamp and End_Timestamp has zeros after 15 digits, "
                            "as when a spreadsheet rounds them, so durations may not be exact; take the "
                            "original file, or open the column as text before saving");
WARNING(COUNTER_REPEATED, "this dispatch has that counter twice; such rows are added up, as instances are");
WARNING(NO_KERNEL_TRACE,
        "this dispatch has no timestamps, so it has no time; rocprofv3's --kernel-trace records them");
WARNING(TIMESTAMP_MISSING, "this dispatch has no timestamps, or only one, so it is a call with no time");
WARNING(ROW_REPEATED, "this row repeats an earlier one; both are counted");
WARNING(
    SPM_FILE_LEFT_OUT,
    "{file:%s} is left out: streamed (SPM) counters are readings over time, and not the counts of kernels");
WARNING(FILE_REPEATS_ANOTHER, "{file:%s} is left out, as it is taken to repeat {other:%s}");
WARNING(ROWS_WITHOUT_START_LEFT_OUT, "and there is no start, so such rows are left out");
WARNING(START_MISSING, "so such rows have their durations, but the wall time leaves them out");
WARNING(PROCESS_REPEATED,
        "{file:%s} repeats the process {process:%.100s} of {other:%s}; each process is counted once");
WARNING(GAP_BETWEEN_PROCESSES, "{file:%s} has a process that starts {gap_s:%lu} s after the earlier ones "
                               "have ended, and the wall time includes that. If they ran on different hosts, "
                               "import rocprofv3's databases, or give each host's CSV files a folder");
WARNING(END_BEFORE_START, "which is before its start; such timestamps are taken as missing");
WARNING(SPM_ROWS_LEFT_OUT, "and such rows are left out: streamed (SPM) counters are readings over time, and "
                           "not the counts of kernels");
WARNING(VALUE_WITHOUT_KERNEL, "which is no kernel's; such values are left out");
WARNING(SYMBOL_MISSING, "which has no symbol, so such rows are shown as '[unnamed kernel]'");
WARNING(RATIO_TOTAL,
        "the total of a share or a rate means nothing; read its mean in the table, or its min and max");

/* Why an event is not counted in full. A note never names its event, so that those that share it can be
 * merged */
CAUSE(SOME_CORES_ONLY, "counts only on the {cores:%s} cores", "use taskset to stay on them");
WARNING(NO_PMU, "{cause:%s no hardware counters}; {remedy:%s}; " SEE_LIST);
CAUSE(NO_DESCRIPTOR, "perf_event_open failed ({error:%s})", "raise the limit with 'ulimit -n'");
WARNING(PERF_OPEN_FAILED, "{cause:perf_event_open failed ({error:%s})}; " SEE_LIST);
CAUSE(PARANOID_FORBIDS_PERF, "perf_event_paranoid={level:%u} forbids perf events",
      "run '{setting:sysctl kernel.perf_event_paranoid={paranoid:%d}}' as {user:root}");
CAUSE(SECCOMP_FORBIDS_PERF, "a seccomp filter blocks perf_event_open",
      "allow that call (in Docker: --cap-add PERFMON, or SYS_ADMIN before version 23)");
CAUSE(POLICY_FORBIDS_PERF, "a security policy forbids perf events", "allow them in SELinux or the sandbox");
CAUSE(NO_PERF, "this kernel or sandbox has no perf events", "use a Linux kernel with CONFIG_PERF_EVENTS");
CAUSE(PARANOID_HIDES_KERNEL, "perf_event_paranoid={level:%u} hides kernel mode",
      "run '{setting:sysctl kernel.perf_event_paranoid={paranoid:%d}}' as {user:root}");
CAUSE(POLICY_HIDES_KERNEL, "a security policy hides kernel mode", "run with CAP_PERFMON");
WARNING(CPU_LACKS_EVENT, "{cause:this CPU has no such event, or cannot count it alone}; " SEE_LIST);
CAUSE(BREAKPOINT_REJECTED, "this machine rejects the breakpoint",
      "align the address to the length, and on x86 use rw in place of r");
CAUSE(MODIFIER_REJECTED, "its PMU rejects the event or cannot tell modes apart", "try without the modifier");
WARNING(KERNEL_LACKS_EVENT, "{cause:this kernel cannot count it for a thread}; " SEE_LIST);
CAUSE(EVENT_PRIVILEGED, "the kernel reserves it for privileged users",
      "run as {user:root} or with CAP_PERFMON");
CAUSE(PMU_BUSY, "another program has exclusive use of the PMU", "stop that profiler");
CAUSE(
    WHOLE_CPU_DENIED, "pid -1 counts every process on the CPU, which this user may not do",
    "run '{setting:sysctl kernel.perf_event_paranoid={paranoid:0}}' as {user:root}, or run with CAP_PERFMON");
CAUSE(PROCESS_DENIED, "this user may not watch process {pid:%d}", "run as its owner, or with CAP_PERFMON");
CAUSE(PROCESS_ENDED, "process {pid:%d} has ended", "give the pid of one that runs");
CAUSE(CPU_OFFLINE, "CPU {cpu:%d} is offline", "choose one that 'lscpu' shows online");
CAUSE(NO_DEBUG_REGISTER, "no debug register is left for it", "stop the debugger or profiler that holds them");
CAUSE(NO_COUNTER_LEFT, "no hardware counter is left for it, even alone", "stop other profilers%s");
WARNING(USER_MODE_ONLY, "%s user mode only, because %s");
CAUSE(PMU_IS_SYSTEM_WIDE, "its PMU counts for a whole CPU or package, never for a thread",
      "use 'perf stat -a' for it");
WARNING(COUNTED_WITH_GETRUSAGE, "counted with getrusage%s, because %s");
CAUSE(CPU_LACKS_PMU, "CPU {cpu:%d} is offline, or not a kind of core that has it", "choose another CPU");
WARNING(BRACES_SPLIT, "the events in its braces do not fit together, so they take turns");
WARNING(NO_DEVICE_CHOSEN, ":device= chooses among devices 0 to {last_device:%d}, and it names none of those");
WARNING(UNSCALED_COUNT, "a raw count, which perf would multiply by {scale:%s}");
WARNING(TIMED_BY_TICKS,
        "the kernel tells user from system time by timer ticks, so short calls are right only on average");
WARNING(LIBPFM_OTHER_CPU, "{cause:libpfm4 has it only for other CPU models}; {remedy:give this one's raw "
                          "code, as in r01c2}; " SEE_LIST);
CAUSE(TARGET_NOT_POSSIBLE, "it is kept only for this program on any CPU", "give 0,-1");
WARNING(MODIFIER_IGNORED, "it has no user or kernel part, so the modifier is ignored");
WARNING(TRACEPOINT_IN_USER_MODE, "most tracepoints fire only in kernel mode, which the modifier leaves out");
CAUSE(RETIREMENT_LATENCY, "a retirement latency is sampled, not counted", "leave out :R for the count");
WARNING(OTHER_CPU_MODEL, "{cause:only other CPU models have it}; " SEE_LIST);
WARNING(NO_SUCH_PMU, "{cause:this machine has no {pmu:%s} PMU}; " SEE_LIST);
CAUSE(TRACEFS_DENIED, "tracefs is not readable by this user",
      "run as {user:root}, or give your group access to /sys/kernel/tracing");
CAUSE(TRACEFS_NOT_MOUNTED, "tracefs is not mounted",
      "run 'mount -t tracefs none /sys/kernel/tracing' as {user:root}");
CAUSE(NO_LIBPFM, "libpfm.so.4 cannot be loaded", "install libpfm4 (so named in Debian and conda-forge)");

/* The archive */
WARNING(ON_SEGMENT_FAILED, "the --on-segment command {ending:%s} {status:%d}; the segments that it did not "
                           "take, and its output, are kept in the node's directory 'handed'");
WARNING(OVER_MAX_SIZE, "the run is larger than --max-size: all detail is dropped, but totals and what is not "
                       "yet archived never are");
WARNING(NOT_ARCHIVED,
        "the run could not be archived ({error:%s}), so its segments stay as they were written: they are all "
        "in the report, but --max-size and --on-segment were not applied to them");

/* Findings of 'ergon doctor' */
CAUSE(SECCOMP_KILLS, "a seccomp filter kills the process that tries it",
      "allow perf_event_open (in a systemd unit: SystemCallFilter=perf_event_open)");
CAUSE(CHECK_CRASHED, "the process that tried it ended with {ending:%s} {status:%d}",
      "check its library and driver");
CAUSE(CHECK_NOT_STARTED, "cannot start a process: {error:%s}",
      "raise 'ulimit -u', or the container's limit of processes");
CAUSE(CHECK_HANGS, "it hangs: no answer came in {seconds:%d} s", "check its driver");
WARNING(NO_SUCH_EVENT, "{cause:this kernel has no event {event:%s}}; " SEE_LIST);
CAUSE(WATCHDOG_ON, "the NMI watchdog is on, and usually holds a counter, so fewer events count at a time",
      "run '{setting:sysctl kernel.nmi_watchdog=0}' as {user:root}");
CAUSE(CLOCK_SOURCE_UNKNOWN, "the kernel's clock source cannot be read",
      "mount /sys/devices/system/clocksource");
CAUSE(CLOCK_NOT_TSC, "the kernel keeps time by {source:%s}, and does not rank the TSC first",
      "'dmesg | grep -i tsc' says why, and the boot option tsc=reliable overrules it; in QEMU use '-cpu "
      "host,+invtsc'");
CAUSE(RDPMC_OFF, "the kernel does not let programs use rdpmc",
      "run '{setting:echo 1 > /sys/bus/event_source/devices/cpu/rdpmc}' as {user:root}");
CAUSE(MRS_OFF, "the kernel does not let programs use mrs",
      "run '{setting:sysctl kernel.perf_user_access=1}' as {user:root}");
CAUSE(RDPMC_NO_COUNTER, "the kernel offers no counter to rdpmc", "stop other profilers");
CAUSE(MRS_NO_COUNTER, "the kernel offers no counter to mrs",
      "use Linux 5.17 or later, and stop other profilers");
CAUSE(USER_READ_SLOW, "{instruction:%s} is slower than read(), as when a hypervisor traps it",
      "ergon calls read() here, and only bare metal does better");
CAUSE(NO_ROCM_SDK, "neither the loader nor Python's wheels have librocprofiler-sdk.so",
      "install ROCm 7's rocprofiler-sdk, and add /opt/rocm/lib to LD_LIBRARY_PATH");
CAUSE(ROCM_SDK_OTHER_MAJOR, "librocprofiler-sdk.so is not of version {supported:%d}", "use that of ROCm 7");
CAUSE(
    NO_KFD, "there is no /dev/kfd",
    "run 'modprobe amdgpu' as {user:root}, or start the container with --device /dev/kfd --device /dev/dri");
CAUSE(KFD_DENIED, "this user may not open /dev/kfd",
      "run 'usermod -aG render,video USER' as {user:root}, and log in again");
CAUSE(NO_DEVICES_LIBRARY, "libergon-devices.so is missing", "install ergon again");
CAUSE(OPENCL_NO_LAYERS, "this libOpenCL.so.1 loads no layers",
      "put one that does first in LD_LIBRARY_PATH, such as ocl-icd from 2.3");
CAUSE(CANN_STUB, "{library:%s} is only a link stub",
      "take CANN's devlib and stub directories out of LD_LIBRARY_PATH, and source its set_env.sh");
CAUSE(NO_CANN, "no library of CANN's has the profiling calls",
      "source CANN's set_env.sh, or add its lib64 to LD_LIBRARY_PATH");
CAUSE(CUDA_DRIVER_STUB, "libcuda.so.1 is only the toolkit's link stub",
      "take its stubs directory out of LD_LIBRARY_PATH");
CAUSE(CUDA_NO_GPU, "the driver finds no GPU", "check CUDA_VISIBLE_DEVICES, and that nvidia-smi works");
CAUSE(CUDA_DRIVER_MISMATCH, "libcuda.so.1 and the kernel's module are of different versions",
      "reboot, or take a compat directory out of LD_LIBRARY_PATH");
CAUSE(CUDA_INIT_FAILED, "cuInit returned {status:%d}", "check that nvidia-smi works");
CAUSE(NO_CUDA_DRIVER, "there is no libcuda.so.1",
      "install NVIDIA's driver, or start the container with --gpus all");
CAUSE(CUDA_DRIVER_TOO_OLD, "the driver is too old for ergon", "install one for CUDA {oldest:%d} or later");
CAUSE(CUDA_NO_CONTEXT, "the first GPU takes no new context", "try again when nvidia-smi shows it free");
CAUSE(HOOKS_NOT_TRIED, "no descriptor is left to try them", "raise 'ulimit -n'");
CAUSE(HOOKS_NOT_PRELOADED, "libergon-hooks.so cannot be preloaded ({error:%s})", "install ergon again");
CAUSE(DEVICES_NOT_LOADED, "no device can be recorded: {error:%s}", "install ergon again");
CAUSE(LIBPFM_TOO_OLD, "libpfm4 does not know this CPU", "put a newer libpfm.so.4 in LD_LIBRARY_PATH");
CAUSE(PCRE2_BROKEN, "PCRE2 matches wrongly", "install it again");
CAUSE(NO_DEMANGLER, "neither libstdc++.so.6 nor libc++abi.so.1 can be loaded",
      "install one (Debian: libstdc++6)");
CAUSE(NO_LONG_DEMANGLER, "names of over {bytes:%d} bytes stay mangled without libc++abi.so.1",
      "install it (Debian: libc++abi1)");
CAUSE(NO_PCRE2, "filters need libpcre2-8.so.0", "install PCRE2 (Debian: libpcre2-8-0)");
CAUSE(FEW_DESCRIPTORS, "{descriptors:%lu} descriptors are too few for {threads:%lu} threads",
      "run 'ulimit -n {enough:%lu}'");
CAUSE(LITTLE_LOCKED_MEMORY, "only {threads:%u} threads can map perf's pages, which are locked",
      "run 'ulimit -l {enough_kib:%lu}'");
CAUSE(FILE_LIMIT_BELOW_SEGMENT, "a file may have only {limit_kib:%lu} KiB, less than a segment",
      "run 'ulimit -f unlimited'");
CAUSE(FILE_LIMIT_TOO_LOW, "a file may have only {limit_kib:%lu} KiB, too little to record",
      "run 'ulimit -f unlimited'");
CAUSE(NO_SCRATCH_DIRECTORY, "there is no directory to try it in", "make /tmp writable");
CAUSE(BUFFER_DIR_MISSING, "ERGON_BUFFER_DIR does not exist yet", "create it");
CAUSE(FILE_LIMIT_BELOW_BUFFER, "the limit on a file's size is below a buffer's", "run 'ulimit -f unlimited'");
CAUSE(BUFFER_DIR_UNUSABLE, "cannot keep buffers in {directory:%s}: {error:%s}",
      "correct ERGON_BUFFER_DIR, or unset it");
CAUSE(NO_SHARED_MEMORY, "neither /dev/shm nor System V shared memory has room",
      "free or enlarge /dev/shm (in Docker: --shm-size 1g), or name a local directory with --buffer-dir");
CAUSE(OUTPUT_UNWRITABLE, "cannot make a directory in {directory:%s}: {error:%s}",
      "give 'ergon run' another with -o");
CAUSE(NO_RAPL_IN_GUEST, "this virtual machine shows no RAPL zone", "measure energy on bare metal");
CAUSE(NO_RAPL_IN_CONTAINER, "this container shows no RAPL zone",
      "unmask /sys/devices/virtual/powercap (in Docker: --security-opt systempaths=unconfined), and run "
      "'modprobe intel_rapl_msr' on the host");
CAUSE(NO_RAPL, "the kernel shows no RAPL zone", "run 'modprobe intel_rapl_msr' as {user:root}, for AMD too");
CAUSE(NO_NVML, "libnvidia-ml.so.1 is missing, or finds no GPU",
      "install NVIDIA's driver, or start the container with --gpus all");
CAUSE(NO_LEVEL_ZERO, "libze_loader.so.1 is missing, or finds no GPU",
      "install the Level Zero loader and Intel's driver for it (Debian: libze1 and libze-intel-gpu1), and "
      "join the group render");
CAUSE(NO_AMD_SMI, "neither libamd_smi.so nor librocm_smi64.so finds a GPU",
      "load the amdgpu module, and install ROCm's amd-smi-lib or Debian's librocm-smi64-1");
CAUSE(NO_PROC_STAT, "/proc/stat cannot be read", "mount /proc");
CAUSE(NO_PROC_MEMINFO, "/proc/meminfo cannot be read", "mount /proc");

/* Advice that 'ergon doctor' adds to a remedy */
CONTEXT(CHANGE_ON_HOST, "this is a container, so the kernel's settings must be changed on its host");
CONTEXT(LOWER_PARANOID_TOO, "perf_event_paranoid={level:%ld} forbids it too, so run '{setting:sysctl "
                            "kernel.perf_event_paranoid={paranoid:%d}}' as {user:root}");
CONTEXT(MOUNT_TRACEFS_IN_CONTAINER, "or start the container with -v /sys/kernel/tracing:/sys/kernel/tracing");
CONTEXT(OPEN_TRACEFS_TO_GROUP, "to let your group in, run 'chgrp -R GROUP /sys/kernel/tracing && chmod g+rx "
                               "/sys/kernel/tracing' as {user:root}");
CONTEXT(PASS_PMU_TO_GUEST, "QEMU passes it on with '-cpu host', and libvirt with host-passthrough");
CONTEXT(NOT_REAL_ROOT, "root in this user namespace does not count");
CONTEXT(RAISE_HARD_LIMIT, "the hard limit is lower, so root must first raise it in "
                          "{limit_file:/etc/security/limits.conf}, or with Docker's --ulimit");
CONTEXT(OPEN_RAPL_FILES, "only root may since Linux 5.10, so run '{setting:chmod a+r "
                         "/sys/class/powercap/*/energy_uj}' as {user:root}, at each boot");
CONTEXT(
    ALLOW_WHOLE_CPU,
    "run '{setting:sysctl kernel.perf_event_paranoid={paranoid:0}}' as {user:root}, or run with CAP_PERFMON");

/* Ascend */
WARNING(MSPROF_CALL_FAILED, "msprof is off, because {call:%s} returned {status:%d}: {cause:%s}");
WARNING(MSPROF_NO_LIBRARY, "msprof is off, because none of %s, %s and %s can be used ({cause:%s}); source "
                           "CANN's set_env.sh, or add its lib64 to LD_LIBRARY_PATH");
WARNING(MSPROF_CANNOT_WRITE, "msprof is off, because it cannot write to {directory:%.200s}: {error:%s}; "
                             "choose a directory with --msprof-output (ERGON_MSPROF_OUTPUT)");
WARNING(MSPROF_SPANS_IGNORED, "--msprof-spans (ERGON_MSPROF_SPANS) was ignored: %s");
WARNING(MSPROF_BAD_DEVICES,
        "a call of ergon_msprof_begin() was ignored: it takes an array of device ids from 0 to 63");
WARNING(MSPROF_STAMPS_LOST, "some spans are not among msprof's stamps, because {call:%s} failed, as it does "
                            "after aclFinalize(); call ergon_msprof_finish() before that");
WARNING(MSPROF_CONFIG_FAILED,
        "msprof is off, because aclprofCreateConfig failed: check that the process can use each device, up "
        "to {last_device:%u}, and that they have the metric set of --msprof-metrics");
WARNING(MSPROF_NO_DEVICE_SET, "msprof did not run: no span began on a thread that had set an Ascend device");
WARNING(MSPROF_NEVER_BEGUN, "msprof did not run: the program never called ergon_msprof_begin()");
WARNING(MSPROF_NO_SPAN_MATCHED,
        "msprof did not run: no span matched --msprof-spans (ERGON_MSPROF_SPANS) '{pattern:%.200s}'");

/* Stack samples: reading them */
WARNING(SAMPLES_NOT_WRITTEN, "some stack samples could not be written, the first {from_s:%.3f} s after "
                             "sampling began: {error:%s}");
WARNING(TOO_MANY_SAMPLED_THREADS, "after the first {most:%u} threads on a node, stack samples are under "
                                  "[other threads], and in no unit; profile a shorter part of the run");
WARNING(SAMPLES_LOST, "{lost:%lu} of {samples:%lu} stack samples were lost, and are shown as [lost], because "
                      "the sampler fell behind; leave it a core, or lower the rate with --stacks=HZ");
WARNING(SAMPLES_END_EARLY,
        "'ergon run' was killed, so stack samples end after {until_s:%.1f} s; functions lack "
        "whatever ran later");
WARNING(STACK_SAMPLER_DIED, "the stack sampler was killed, so functions lack up to a second of samples");

/* Stack samples: perf and the sampler */
WARNING(STACKS_NOT_SAMPLED, "call stacks were not sampled: {cause:%s}; 'ergon doctor' tells what this "
                            "machine allows, and --no-stacks does without them");
WARNING(THREADS_NOT_SAMPLED, "the stacks of {threads:%u} thread%s were not sampled: {cause:%s}; each takes 4 "
                             "descriptors for each CPU, so check 'ulimit -Hn'");
WARNING(
    STACKS_SAMPLED_IN_BURSTS,
    "the program started threads or processes too often to follow each one cheaply, so for {seconds:%.1f} s "
    "its stacks were sampled in short bursts; {unplaced:%.2f} s of its CPU time is in no unit or function, "
    "so "
    "their sampled figures may be too low by that much, and the waits of short-lived threads are missing; "
    "--stacks=HZ follows them all");
WARNING(SWITCHES_NOT_RECORDED,
        "the program switched threads over {rate:%d} times a second, which would be slow to record, so its "
        "time in the kernel and off the CPU is from the scheduler's totals, and is shared among units by "
        "their elapsed time");

/* Stack samples: access to the program */
CAUSE(YAMA_FORBIDS_PTRACE, "ptrace_scope={level:%ld} forbids ptrace",
      "run '{setting:sysctl kernel.yama.ptrace_scope=%ld}' as {user:root}, or run with CAP_SYS_PTRACE (in "
      "Docker: --cap-add SYS_PTRACE)");
CAUSE(YAMA_FORBIDS_ALL, "ptrace_scope=3 forbids ptrace until the next boot",
      "put '{setting:kernel.yama.ptrace_scope=1}' in /etc/sysctl.d as {user:root}, and reboot");
CAUSE(SECCOMP_FORBIDS_PTRACE, "a seccomp filter blocks ptrace",
      "allow that call (in Docker: --cap-add SYS_PTRACE)");
CAUSE(POLICY_FORBIDS_PTRACE, "a security policy forbids ptrace",
      "allow it in SELinux, AppArmor or the sandbox");
CONTEXT(OR_ALLOW_PTRACE, "polling would do without perf, but %s");
WARNING(STACKS_FORBIDDEN, "no call stacks were sampled: %s. Polling would do without perf, but %s");
WARNING(
    STOPS_REFUSED,
    "running threads have no native frames, and their time is shown as [no stack] or under Python's frames: "
    "perf is refused, and %s");
WARNING(PROCESS_NOT_READABLE, "the time of {program:%s} is shown as [no stack], because it is privileged or "
                              "undumpable; only root may read its stacks");
WARNING(ORPHAN_NOT_STOPPED,
        "the time of {program:%s} is shown as [no stack], because it outlived its parent, and "
        "only the command's descendants may be stopped; keep it in the foreground");
WARNING(POLLS_MISSED, "{percent:%.0f}%% of the CPU time has no native frames: perf is refused, and "
                      "{reason:%s}; 'ergon doctor sampling' says how to allow perf");
WARNING(SANITIZER_NOT_STOPPED,
        "the CPU time of {program:%s} is shown as [no stack]: perf is refused, and its "
        "LeakSanitizer fails under ptrace; 'ergon doctor sampling' says how to allow perf");

/* Stack samples: attaching, and a time limit */
WARNING(ENDED_BEFORE_START, "nothing was recorded: the run ended after {seconds:%.3f} s, before the "
                            "{start_after:%.3f} s of --start-after; give a shorter time");
WARNING(
    EDGE_NOTICED_LATE,
    "{program:%.32s} made no call to ergon at the {edge:%s} of the recording, so some counters could not be "
    "read there: the spans that were open lack those counts, and the process's totals by phase or between "
    "pauses may be off. Mark shorter spans, or use ergon_pause() and ergon_resume()");
WARNING(SWITCHES_PARTIAL,
        "{event:%s} is too low: it was read from /proc, which keeps no such count of a thread "
        "or process that has ended; run with CAP_PERFMON, so that perf counts it");
WARNING(ATTACHED_COUNTERS_FAILED, "perf could not count on every thread of the process ({error:%s}), so some "
                                  "events come from /proc, and others are missing%s");

/* Stack samples: unwinding and generated code */
WARNING(JAVA_UNNAMED,
        "Java's methods have no names, because the JVM's code cache cannot be read and it wrote no perf "
        "map; run java with "
        "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer");
WARNING(NODE_UNNAMED, "JavaScript's functions have no names, because Node wrote no perf map; run node with "
                      "--perf-basic-prof --interpreted-frames-native-stack");
WARNING(ONEDNN_UNNAMED,
        "generated code has no names, because the jit hook was told of none; if it is oneDNN's "
        "kernels, start the program with that hook on, or with ONEDNN_JIT_PROFILE=2");

/* Stack samples: symbols */
WARNING(NO_SYMBOLS,
        "{percent:%.0f}%% of the CPU time is in functions with no name, in {binaries:%s}; use a build "
        "with symbols, install its debug package, or try --debuginfod");

/* Stack samples: Python */
WARNING(PYTHON_UNKNOWN, "{library:%s} has only native frames, because ergon does not know the layout of its "
                        "Python ({version:%s}); use a final release from {oldest:%s} to {newest:%s}");
WARNING(PYTHON_UNREADABLE, "{library:%s} has only native frames, because the memory of its process cannot be "
                           "read, and Python's frames are there; `ergon doctor` says what would allow that");
