#pragma once

#include "attribution/tracing/graph_settings.hpp"
#include "sources/pretrained.hpp"
#include "text/tokenizer.hpp"

namespace mechgraph {

struct GraphPrompt {
  /// Names its files: its first words, and a hash of its tokens.
  std::string slug;
  std::string text;
  /// The first is a special token.
  std::vector<TokenId> tokens;

  /// For a message.
  std::string description() const;
};

/// The one `typed`, or else those of the settings' file, each once. Refuses one that the model cannot read.
std::vector<GraphPrompt> read_prompts(const std::optional<std::string>& typed, const AttributeSettings& settings,
                                      const PretrainedModel& model, const Tokenizer& tokenizer);

/// Refuses a text that is not one token.
std::vector<TokenId> single_tokens(const std::vector<std::string>& texts, const Tokenizer& tokenizer);

}  // namespace mechgraph
