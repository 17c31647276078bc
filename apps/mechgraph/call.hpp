#pragma once

#include "dry_run.hpp"

namespace mechgraph {

/// The command whose name the arguments start with.
std::optional<CommandInfo> find_command(const std::vector<std::string>& arguments);

/// What the program adds to the options of a command.
struct GeneralSettings {
  bool as_json = false;
  bool is_quiet = false;
  /// Only its threads are set.
  ComputeSettings compute;
  DryRunSettings dry_run;

  /// Those that every command takes, but --config.
  Options options();
  /// The command's own, and those that the program adds.
  Options options_with(Command& command);
};

/// A command with its arguments read.
struct Call : GeneralSettings {
  /// The `words` start with the command's name. Throws an InputError if they are wrong.
  explicit Call(std::vector<std::string> words);

  /// Prints the result to stdout. Returns the exit code.
  int print(const Result& result) const;

  std::vector<std::string> arguments;
  std::string name;
  std::unique_ptr<Command> command;
  std::vector<std::string> operands;
};

/// The text of --help for a command.
std::string help_for(const CommandInfo& info);

}  // namespace mechgraph
