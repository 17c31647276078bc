#include "run_and_exit.hpp"

#include <cstdio>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "call.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/summary.hpp"
#include "help.hpp"
#include "precision_choice.hpp"

namespace mechgraph {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_bad_input = 2;
constexpr int exit_stopped = 75;

using Arguments = std::vector<std::string>;

int exit_code_of(const std::exception& error) {
  return dynamic_cast<const InputError*>(&error) != nullptr ? exit_bad_input : exit_failure;
}

/// Printing the result comes after the heartbeat, which would write into it.
Result with_progress(const Call& call, const std::function<Result()>& work) {
  set_quiet(call.is_quiet);
  const Heartbeat heartbeat(call.name);
  return work();
}

int run_job(const Arguments& arguments) {
  const Session session;
  const Communicator comm = Communicator::world();
  set_silent(!comm.is_root());
  try {
    const Call call = comm.agreed([&] {
      require_one_job(comm.size());
      return Call(arguments);
    });
    const Job job{comm, &session, call.operands};
    const Result result = with_progress(call, [&] {
      if (call.dry_run.is_on) return dry_run(call, job);
      job.use_threads(call.compute);
      choose_precision(*call.command, job);
      return call.command->run(job);
    });
    return comm.is_root() ? call.print(result) : 0;
  } catch (const Stopped& stopped) {
    tell_error(stopped.what());
    return exit_stopped;
  } catch (const std::exception& error) {
    if (dynamic_cast<const Agreed*>(&error) != nullptr) {
      tell_error(fmt::format("error: {}", error.what()));
      return exit_code_of(error);
    }
    // The other ranks know nothing of this error, and may be waiting for this rank.
    set_silent(false);
    tell_error(
        fmt::format("error{}: {}", comm.size() > 1 ? fmt::format(" on rank {}", comm.rank()) : "", cause_of(error)));
    if (comm.size() > 1) Session::abort(exit_code_of(error));
    return exit_code_of(error);
  }
}

int run_program(const Arguments& arguments) {
  const auto has = [&](std::string_view word) { return std::ranges::count(arguments, word) > 0; };
  const std::optional<CommandInfo> info = find_command(arguments);
  if (has("--help") || has("-h") || (!info && has("help"))) {
    fmt::print("{}", info ? help_for(*info) : program_help(command_groups()));
    return 0;
  }
  if (has("--version")) {
    fmt::print("{}", has("--json") ? format_json(software_versions()) : describe_versions(software_versions()));
    return 0;
  }
  const std::unique_ptr<Command> kind = info ? info->make() : nullptr;
  if (kind && kind->resumes()) catch_stop_signals();
  if (started_by_launcher() || dynamic_cast<LocalCommand*>(kind.get()) == nullptr) return run_job(arguments);
  const Call call(arguments);
  if (call.dry_run.is_on) return run_job(arguments);
  if (call.compute.threads) set_threads(static_cast<int>(*call.compute.threads));
  return call.print(
      with_progress(call, [&] { return dynamic_cast<LocalCommand&>(*call.command).run_alone(call.operands); }));
}

int exit_code_after(const Arguments& arguments) try {
  return run_program(arguments);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", without_controls(cause_of(error)).c_str());
  return exit_code_of(error);
}

}  // namespace

void run_and_exit(const std::vector<std::string>& arguments) {
  const int code = exit_code_after(arguments);
  // All files are closed by now, and libtorch would take a fifth of a second to unregister its operators.
  std::fflush(nullptr);
  std::_Exit(code);
}

}  // namespace mechgraph
