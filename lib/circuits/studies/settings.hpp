#pragma once

#include "circuits/analysis/core.hpp"
#include "circuits/pipeline/discover.hpp"
#include "engine/recipe/dictionary_choice.hpp"
#include "io/ini.hpp"

namespace mechgraph {

/// A study decides what its searches are. The size gives their schedules, and the user's options replace both.
class CircuitStudySettings {
 public:
  enum class Size { paper, small };

  /// The study's own options, and nearly all of `circuit discover`'s.
  Options options();

  template <typename T>
  T sized(const T& paper, const T& small) const {
    return size == Size::paper ? paper : small;
  }
  // These four return the user's choice, or else `usual`.
  std::vector<std::string> tasks(const std::vector<std::string>& usual) const {
    return tasks_.empty() ? usual : tasks_;
  }
  std::vector<std::string> models(const std::vector<std::string>& usual = {std::string(default_model)}) const {
    return models_.empty() ? usual : models_;
  }
  std::vector<std::string> ablations(const std::vector<std::string>& usual) const;
  Index runs(Index usual) const { return runs_.value_or(usual); }

  /// Whether the user gave an option that makes `circuit discover` take DiscoGP.
  bool implies_discogp() const;

  /// One run, with the size's schedule and the ablation and loss of the method's authors, unless the user gave others.
  /// Annealing has a schedule of its own at any size.
  DiscoverSettings search(const std::string& model, const std::string& task, const std::string& method) const;
  /// These settings, with the user's options.
  DiscoverSettings with_given(DiscoverSettings settings) const;

  Size size = Size::paper;
  ComputeSettings compute;
  CoreSettings core;
  /// Circuit files for the studies `core` and `features`, in place of their chain of sheaves.
  std::vector<Path> circuits;
  bool rediscover = true;
  std::optional<Index> linearity_prompts;
  /// For `uniqueness`, in percent.
  std::vector<Index> budgets{100, 70, 50, 25, 10, 3};
  struct {
    DictionaryChoice dictionaries;
    std::optional<Index> prompts, random;
    std::optional<bool> is_partial;
  } features;

 private:
  std::vector<std::string> tasks_, models_;
  std::optional<Index> runs_;
  std::vector<Assignment> given_;
};

}  // namespace mechgraph
