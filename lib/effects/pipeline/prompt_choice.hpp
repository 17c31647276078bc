#pragma once

#include "circuits/tasks/task.hpp"
#include "job/ranks/communicator.hpp"

namespace mechgraph {

/// Which of a task's prompts a command averages over.
struct PromptChoice {
  static constexpr Index usual_count = 100;

  std::string split = "auto";
  std::optional<Index> count;

  /// `auto_split` says in words which split the command takes by default.
  Options options(const std::string& auto_split) {
    return {choice_option("split", split, {"auto", "train", "validation", "test", "all"},
                          "the prompts to average over: train, validation, test or all; auto is " + auto_split),
            integer_option("prompts", count, 1, 1 << 24, "auto",
                           "the number of prompts, from the first on; auto is 100, or all of a --split that you give")};
  }

  /// The most prompts to take. Unset means all.
  std::optional<Index> limit() const { return count || split != "auto" ? count : usual_count; }
};

inline std::vector<Prompt> first_prompts(Prompts prompts, std::optional<Index> count) {
  return {prompts.begin(), prompts.begin() + std::min(std::ssize(prompts), count.value_or(std::ssize(prompts)))};
}

}  // namespace mechgraph
