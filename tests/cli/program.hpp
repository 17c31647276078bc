#pragma once

#include "support/files.hpp"

namespace mechgraph {

struct Ending {
  int code;
  std::string out;
  std::string err;
};

/// Runs the built program in a scratch folder, where `model` is a tiny GPT-2 and `sae` a TopK dictionary of it.
class Program : public testing::Test {
 protected:
  Program();

  /// `arguments` go through the shell. With ranks, under mpirun.
  Ending run(const std::string& arguments, int ranks = 0) const;
  /// It must succeed. Returns what it prints with --json.
  Json result_of(const std::string& arguments, int ranks = 0) const;
  /// It must print one error and nothing to stdout, exit with 2, and change no file. Returns the error.
  std::string error_of(const std::string& arguments, int ranks = 0) const;

  /// Starts it, and once the shell's `condition` holds or it has ended, runs `action`, in which $! is its process.
  Ending interrupted(const std::string& arguments, const std::string& condition, const std::string& action,
                     int ranks = 0) const;

  /// task.csv: 47 items with corrupt prompts, for the tiny model.
  void write_parity_task() const;
  std::string content(const std::string& name) const { return read_file(folder / name); }

  const Scratch folder;
  /// Assignments for the shell, such as "A=1 B=2".
  std::string environment;

 private:
  /// `more` follows the command in the same shell.
  Ending shell(const std::string& arguments, int ranks, const std::string& more) const;
};

}  // namespace mechgraph
