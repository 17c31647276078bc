#pragma once

#include <map>

#include "base/typed_json.hpp"

namespace mechgraph {

/// The model on which a circuit's figures were measured.
struct CircuitModel {
  std::string name, revision, sha256;
};
MECHGRAPH_JSON(CircuitModel, name, revision, sha256)

/// The task on which a circuit's figures were measured.
struct CircuitTask {
  std::string name, identity;
  /// The items that cannot be scored, in all and by reason.
  Index dropped = 0;
  std::map<std::string, Index> dropped_because;
  bool bos = false;
  bool swapped = false;
  /// See `Task::answers_as_read`.
  std::optional<std::string> answers_as_read;
};
MECHGRAPH_JSON(CircuitTask, name, identity, dropped, dropped_because, bos, swapped, answers_as_read)

struct CircuitSetting {
  CircuitModel model;
  CircuitTask task;
  std::string ablation;
  /// Unset where no model was run.
  std::optional<std::string> split;
  /// The prompts of that split that a search has seen, and that were therefore not scored.
  std::optional<Index> left_out;
};
MECHGRAPH_JSON(CircuitSetting, model, task, ablation, split, left_out)

/// The setting of a command that scores circuit files.
struct GivenSetting : CircuitSetting {
  std::vector<std::string> files;
  /// The number of edges that stay off.
  Index excluded = 0;
  /// The number of prompts that were scored.
  std::optional<Index> items;
};
MECHGRAPH_JSON_DERIVED(GivenSetting, CircuitSetting, files, excluded, items)

/// A line that says what a result was measured on, without a line end.
std::string setting_line(const CircuitSetting& setting);

}  // namespace mechgraph
