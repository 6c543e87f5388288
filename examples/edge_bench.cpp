// Benchmarks a model for PyTorch's lite interpreter, and prints what each operator cost after the warm-up.
// Started directly, it runs itself again under `ergon run`.
#include <ergon/ergon.h>

// <torch/script.h> would take several times as long to compile.
#include <ATen/ops/ones.h>
#include <ATen/record_function.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/jit/mobile/import.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <getopt.h>
#include <spawn.h>
#include <stdexcept>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace
{

namespace fs = std::filesystem;
using Error = std::runtime_error;
using Strings = std::vector<std::string>;

constexpr int exit_error = 2;

// Set for the second process, so that it never starts a third.
constexpr char relaunched[] = "EDGE_BENCH_RELAUNCHED";

constexpr char usage[] = R"(usage: edge_bench --model FILE.ptl [OPTION]...

  --model FILE        a model saved by _save_for_lite_interpreter()
  --input_dims DIMS   each input's sizes, joined by ';', as in '1,3,224,224;1,10'
  --input_type TYPES  each input's type, joined by ';': float (default), uint8_t or int64
  --warmup N          runs to leave out of the results (default: 10)
  --iter N            runs to measure (default: 100)
  --events EV,EV...   what to count besides time; 'ergon list' shows the choices
  --format FORMAT     table (default), csv or json
  --output DIR        keep the run there, for 'ergon report'
)";

struct Input {
    std::vector<int64_t> sizes;
    at::ScalarType type = at::kFloat;
};

struct Options {
    std::string model, events, format, output;
    std::vector<Input> inputs;
    int64_t warmup = 10;
    int64_t iterations = 100;
};

Strings split(const std::string &text, char separator)
{
    Strings parts(1);
    for (char c : text) {
        if (c == separator)
            parts.emplace_back();
        else
            parts.back() += c;
    }
    return parts;
}

int64_t parse_number(const std::string &option, const std::string &text, int64_t least)
{
    int64_t number = 0;
    const char *end = text.data() + text.size();
    auto [stop, error] = std::from_chars(text.data(), end, number);
    if (error != std::errc() || stop != end || number < least)
        throw Error(option + ": '" + text + "' is not a whole number from " + std::to_string(least) + " up");
    return number;
}

at::ScalarType parse_type(const std::string &name)
{
    if (name == "float")
        return at::kFloat;
    if (name == "uint8_t")
        return at::kByte;
    if (name == "int64")
        return at::kLong;
    throw Error("--input_type: '" + name + "' is not float, uint8_t or int64");
}

std::vector<Input> parse_inputs(const std::string &dims, const std::string &types)
{
    std::vector<Input> inputs;
    for (const std::string &sizes : dims.empty() ? Strings() : split(dims, ';')) {
        Input &input = inputs.emplace_back();
        for (const std::string &size : split(sizes, ','))
            input.sizes.push_back(parse_number("--input_dims", size, 1));
    }
    if (types.empty())
        return inputs;
    Strings names = split(types, ';');
    if (names.size() != inputs.size())
        throw Error("--input_type needs one type for each input of --input_dims");
    for (size_t i = 0; i < names.size(); i++)
        inputs[i].type = parse_type(names[i]);
    return inputs;
}

Options parse_options(int argc, char **argv)
{
    static const option known[] = {
        {"model", required_argument, nullptr, 'm'},
        {"input_dims", required_argument, nullptr, 'd'},
        {"input_type", required_argument, nullptr, 't'},
        {"warmup", required_argument, nullptr, 'w'},
        {"iter", required_argument, nullptr, 'i'},
        {"events", required_argument, nullptr, 'e'},
        {"format", required_argument, nullptr, 'f'},
        {"output", required_argument, nullptr, 'o'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    Options options;
    std::string dims, types;
    for (int key; (key = getopt_long(argc, argv, "e:o:h", known, nullptr)) != -1;) {
        switch (key) {
        case 'm':
            options.model = optarg;
            break;
        case 'd':
            dims = optarg;
            break;
        case 't':
            types = optarg;
            break;
        case 'w':
            options.warmup = parse_number("--warmup", optarg, 0);
            break;
        case 'i':
            options.iterations = parse_number("--iter", optarg, 1);
            break;
        case 'e':
            options.events += (options.events.empty() ? "" : ",") + std::string(optarg);
            break;
        case 'f':
            options.format = optarg;
            if (options.format != "table" && options.format != "csv" && options.format != "json")
                throw Error("--format: '" + options.format + "' is not table, csv or json");
            break;
        case 'o':
            options.output = optarg;
            break;
        case 'h':
            std::fputs(usage, stdout);
            std::exit(0);
        default:
            throw Error("--help lists the options");
        }
    }
    if (optind < argc)
        throw Error("unexpected argument '" + std::string(argv[optind]) + "'; --help lists the options");
    if (options.model.empty())
        throw Error("there is no model; give one with --model FILE.ptl");
    options.inputs = parse_inputs(dims, types);
    return options;
}

// PyTorch's message goes on with debug handles and a C++ backtrace.
std::string reason(const std::exception &error)
{
    const auto *from_torch = dynamic_cast<const c10::Error *>(&error);
    return from_torch ? from_torch->msg() : error.what();
}

torch::jit::mobile::Module load(const std::string &path)
{
    if (access(path.c_str(), R_OK) != 0)
        throw Error("cannot read " + path + ": " + std::strerror(errno));
    try {
        return torch::jit::_load_for_mobile(path);
    } catch (const std::exception &error) {
        throw Error("cannot load " + path + "; was it saved by _save_for_lite_interpreter()?\n" +
                    reason(error));
    }
}

// Makes a span of each operator in the model's bytecode. ergon's PyTorch hook cannot see the static libtorch
// that edge builds often use.
void record_operators()
{
    // The hook attaches at the first operator, and only then can it be removed.
    at::ones({1});
    at::clearGlobalCallbacks();

    auto begin = [](const at::RecordFunction &call) -> std::unique_ptr<at::ObserverContext> {
        ergon_begin(ergon_name(call.name()));
        return nullptr;
    };
    auto end = [](const at::RecordFunction &call, at::ObserverContext *) {
        ergon_end(ergon_name(call.name()));
    };
    at::addGlobalCallback(at::RecordFunctionCallback(begin, end).scopes({at::RecordScope::LITE_INTERPRETER}));
}

void measure(const Options &options)
{
    ergon_pause();
    record_operators();
    const ergon_id inference = ergon_name("inference");
    c10::InferenceMode no_autograd;
    torch::jit::mobile::Module model = load(options.model);
    try {
        std::vector<c10::IValue> inputs;
        for (const Input &input : options.inputs)
            inputs.emplace_back(at::ones(input.sizes, input.type));
        for (int64_t i = 0; i < options.warmup; i++)
            model.forward(inputs);

        ergon_resume();
        for (int64_t i = 0; i < options.iterations; i++) {
            ergon_begin(inference);
            model.forward(inputs);
            ergon_end(inference);
        }
        ergon_pause();
    } catch (const std::exception &error) {
        throw Error("cannot run " + options.model + "; do --input_dims and --input_type fit it?\n" +
                    reason(error));
    }
}

// Runs the ergon beside this program, or else the one on the PATH. Returns its status as a shell would.
int ergon(Strings arguments)
{
    fs::path beside = fs::read_symlink("/proc/self/exe").replace_filename("ergon");
    std::string program = fs::is_regular_file(beside) ? beside.string() : "ergon";
    std::vector<char *> argv = {program.data()};
    for (std::string &argument : arguments)
        argv.push_back(argument.data());
    argv.push_back(nullptr);

    pid_t child;
    if (int error = posix_spawnp(&child, argv[0], nullptr, nullptr, argv.data(), environ))
        throw Error("cannot start ergon: " + std::string(std::strerror(error)) +
                    "; put it beside this program or on the PATH");
    int status;
    if (waitpid(child, &status, 0) < 0)
        throw Error("cannot wait for ergon: " + std::string(std::strerror(errno)));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

struct TemporaryDirectory {
    std::string path = (fs::temp_directory_path() / "edge_bench-XXXXXX").string();

    TemporaryDirectory()
    {
        if (!mkdtemp(path.data()))
            throw Error("cannot create " + path + ": " + std::strerror(errno));
    }
    TemporaryDirectory(const TemporaryDirectory &) = delete;
    ~TemporaryDirectory()
    {
        std::error_code ignored;
        fs::remove_all(path, ignored);
    }
};

int record_and_report(const Options &options, const std::string &directory, const Strings &arguments)
{
    // Loading libtorch comes before main(), too early for ergon_pause().
    Strings run = {"run", "--quiet", "--start-paused", "-o", directory};
    if (!options.events.empty())
        run.insert(run.end(), {"-e", options.events});
    run.insert(run.end(), {"--", fs::read_symlink("/proc/self/exe").string()});
    run.insert(run.end(), arguments.begin(), arguments.end());
    setenv(relaunched, "1", 1);
    // Ctrl-C stops ergon, and this process stays to delete the temporary run.
    std::signal(SIGINT, [](int) {});
    if (int status = ergon(run))
        return status;
    return ergon({"report", "--format", options.format.empty() ? "table" : options.format, "--", directory});
}

int benchmark(int argc, char **argv)
{
    const Options options = parse_options(argc, argv);
    const Strings arguments(argv + 1, argv + argc);
    const bool is_relaunched = std::getenv(relaunched) != nullptr;
    if (ergon_active()) {
        if (!is_relaunched && !(options.events + options.format + options.output).empty())
            throw Error("ergon is already recording; give events, format and output to ergon itself");
        measure(options);
        return 0;
    }
    if (is_relaunched)
        throw Error("ergon started this program, but is not recording it");
    if (!options.output.empty())
        return record_and_report(options, options.output, arguments);
    return record_and_report(options, TemporaryDirectory().path, arguments);
}

} // namespace

int main(int argc, char **argv)
{
    try {
        return benchmark(argc, argv);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "edge_bench: %s\n", error.what());
        return exit_error;
    }
}
