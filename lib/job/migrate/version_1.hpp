#pragma once

#include "base/json.hpp"
#include "io/ini.hpp"

// Each adds to a result of format version 1 what it lacks, and leaves a result of another `format` as it is.

namespace mechgraph {

void upgrade_feature_result(const std::string& format, Json& result);
void upgrade_study_result(const std::string& format, Json& result);
void upgrade_circuit_result(const std::string& format, Json& result);
void upgrade_effect_result(const std::string& format, Json& result);
void upgrade_attribution_result(const std::string& format, Json& result);

/// Each gives a config.ini of one command the values that its release had no options for.
void upgrade_run_config(std::vector<Assignment>& values);
void upgrade_training_config(std::vector<Assignment>& values);
void upgrade_search_config(std::vector<Assignment>& values);
void upgrade_sweep_config(std::vector<Assignment>& values);
void upgrade_effects_config(std::vector<Assignment>& values);
void upgrade_attribution_config(std::vector<Assignment>& values);

/// Adds the keys that the object lacks.
inline void add_missing(Json& object, const Json& defaults) {
  for (const auto& [key, value] : defaults.items()) object.emplace(key, value);
}

/// An option that older files do not record.
struct NewerOption {
  const char* name;
  /// The value that matches what the program did before it had the option.
  const char* old_value;
};

/// Adds the old value of each `newer` option that `values` lacks.
void add_old_values(std::vector<Assignment>& values, std::span<const NewerOption> newer);
/// Leaves out each `newer` option that has its old value.
Options without_old_values(Options options, std::span<const NewerOption> newer);

}  // namespace mechgraph
