#include <fmt/ranges.h>

#include <cstdio>

#include "arguments.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "commands/commands.hpp"
#include "help.hpp"

namespace mechgraph {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_bad_input = 2;

using Arguments = std::vector<std::string>;

/// The command whose name the arguments start with, which it takes off them.
std::optional<CommandInfo> take_command(Arguments& arguments) {
  for (const CommandInfo& command : commands()) {
    const std::vector<std::string_view> words = split(command.name, ' ');
    if (arguments.size() < words.size() || !std::equal(words.begin(), words.end(), arguments.begin())) continue;
    arguments.erase(arguments.begin(), arguments.begin() + std::ssize(words));
    return command;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_command(const Arguments& arguments) {
  if (arguments.empty()) bad_input("no command is given\n{}", trim(program_help(commands())));
  const Arguments words(arguments.begin(), std::ranges::find_if(arguments.begin() + 1, arguments.end(),
                                                                [](const auto& a) { return a.starts_with('-'); }));
  const std::string typed = fmt::to_string(fmt::join(words, " "));
  bad_input("there is no command \"{}\".{} `mechgraph --help` lists them", typed,
            suggestion(typed, column(commands(), &CommandInfo::name)));
}

/// Without the stack trace that libtorch appends to its errors.
std::string cause_of(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return "out of memory";
  const std::string_view text = error.what();
  return std::string(text.substr(0, text.find("\nException raised from")));
}

Option json_option(bool& target) {
  return flag_option("json", target, "print the result as JSON");
}

/// A command with its arguments read.
struct Call {
  Call(const std::optional<CommandInfo>& info, const Arguments& arguments) {
    if (!info) refuse_command(arguments);
    command = info->make();
    operands = parse_arguments(arguments, *info, join({command->options(), {json_option(as_json)}}));
  }

  void print(const Result& result) const {
    fmt::print("{}", as_json ? format_json(result.json) : result.text);
    if (std::fflush(stdout) != 0) fail("cannot write to stdout");
  }

  std::unique_ptr<Command> command;
  Arguments operands;
  bool as_json = false;
};

/// Collective.
void run_command(const Session& session, const std::optional<CommandInfo>& info, const Arguments& arguments) {
  const Communicator comm = Communicator::world();
  const Call call = comm.agreed([&] { return Call(info, arguments); });
  const Result result = call.command->run({comm, &session, call.operands});
  if (comm.is_root()) call.print(result);
}

int exit_code_of(const std::exception& error) {
  return dynamic_cast<const InputError*>(&error) != nullptr ? exit_bad_input : exit_failure;
}

int run_job(const std::optional<CommandInfo>& info, const Arguments& arguments) {
  const Session session;
  const Communicator comm = Communicator::world();
  set_silent(!comm.is_root());
  try {
    run_command(session, info, arguments);
    return 0;
  } catch (const AgreedError& error) {
    note(fmt::format("error: {}", error.what()));
    return exit_bad_input;
  } catch (const std::exception& error) {
    // The other ranks know nothing of this, and may be waiting for this one.
    const int code = exit_code_of(error);
    set_silent(false);
    note(fmt::format("error{}: {}", comm.size() > 1 ? fmt::format(" on rank {}", comm.rank()) : "", cause_of(error)));
    if (comm.size() > 1) Session::abort(code);
    return code;
  }
}

int run_program(Arguments arguments) {
  const auto has = [&](std::string_view word) { return std::ranges::count(arguments, word) > 0; };
  const std::optional<CommandInfo> info = take_command(arguments);
  if (has("--help") || has("-h") || (!info && has("help"))) {
    bool as_json = false;
    fmt::print("{}", info ? command_help(*info, join({info->make()->options(), {json_option(as_json)}}))
                          : program_help(commands()));
    return 0;
  }
  if (has("--version")) {
    fmt::print("mechgraph {}\n", version());
    return 0;
  }
  if (!info || started_by_launcher() || dynamic_cast<LocalCommand*>(info->make().get()) == nullptr) {
    return run_job(info, arguments);
  }
  const Call call(info, arguments);
  call.print(dynamic_cast<LocalCommand&>(*call.command).run_alone(call.operands));
  return 0;
}

}  // namespace
}  // namespace mechgraph

int main(int argc, char** argv) try {
  return mechgraph::run_program({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return mechgraph::exit_code_of(error);
}
