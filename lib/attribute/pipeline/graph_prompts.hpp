#pragma once

#include "attribute/pipeline/graph_settings.hpp"
#include "attribute/results/own_groups.hpp"
#include "load/models/pretrained.hpp"
#include "load/text/token_names.hpp"
#include "load/text/tokenizer.hpp"

// A prompt gets BOS unless it starts with that, or with another special token where the tokenizer adds no BOS and is
// not Gemma's. Rows that are null, empty or repeated are left out and counted.

namespace mechgraph {

struct GraphPrompt {
  /// Names its files: its first words, and a hash of its `identity`.
  std::string slug;
  std::string text;
  /// The first is a special token.
  std::vector<TokenId> tokens;
  /// Sorted. Without any, the likeliest next tokens are explained.
  std::vector<LogitTarget> targets;
  /// For a graph that is there already: the fingerprint of its matrix, which then stands for its targets and options.
  std::string stored_matrix;
  /// Set if the user has edited its groups.
  std::optional<OwnGroups> own_groups;

  /// Its tokens and its targets.
  std::string identity() const;
  /// For a message.
  std::string description() const;
};

struct GraphPrompts {
  /// Each once.
  std::vector<GraphPrompt> all;
  /// The rows of the file of prompts that were skipped.
  Index empty_rows = 0, repeated_rows = 0;
};

/// The one `typed`, or else those of the settings' file. Refuses one that the model cannot read.
GraphPrompts read_prompts(const std::optional<std::string>& typed, const AttributeSettings& settings,
                          const PretrainedModel& model, const Tokenizer& tokenizer);

/// A token's name, or two of them with " - " between. `where` is the option or the field that has it.
LogitTarget parse_target(std::string_view name, const TokenNames& names, std::string_view where);

}  // namespace mechgraph
