#pragma once

#include "features/inputs/prompt_file.hpp"
#include "live/model/live_model.hpp"

// `probe --lens`: what the stream after each block predicts as the next token.

namespace mechgraph {

struct PredictedToken {
  TokenId id;
  std::string text;
  float probability;
};
MECHGRAPH_JSON(PredictedToken, id, text, probability)

struct TokenPredictions {
  /// In a data file or a list.
  std::optional<Index> row;
  Index position;
  TokenId id;
  std::string text;
  /// For each block, the likeliest next tokens.
  std::vector<std::vector<PredictedToken>> blocks;
};
MECHGRAPH_JSON(TokenPredictions, row, position, id, text, blocks)

struct LayerPredictions {
  std::string format = "mechgraph.lens-probe";
  /// For each block: "jacobian" where the run has its matrix, "model" for the last, and else "logit".
  std::vector<std::string> lenses;
  /// Without BOS.
  std::vector<TokenPredictions> tokens;
};
MECHGRAPH_JSON(LayerPredictions, format, lenses, tokens)

/// Each token has its `top` likeliest successors. The runs of a set share the lens of the first.
LayerPredictions predict_by_layer(LiveModel& model, const PromptSource& source, Index top);
/// Refuses what that would. `machine` gives the one for a run's precision.
JobCost layer_prediction_cost(LiveModel& model, const PromptSource& source, Index top,
                              const std::function<Machine(Precision)>& machine);

/// A row for each block, and a column for each of a text's last few tokens.
Document layer_document(const LayerPredictions& predictions);

}  // namespace mechgraph
