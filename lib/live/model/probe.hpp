#pragma once

#include "features/inputs/prompt_file.hpp"
#include "live/model/code_spool.hpp"
#include "live/model/live_model.hpp"

namespace mechgraph {

/// Texts as a model reads them, without the BOS that is put before each.
struct ProbedTexts {
  Ragged<TokenId> tokens;
  /// Each text's row in a data file or a list. Empty for one plain text.
  std::vector<Index> rows;
  Index empty_rows = 0;
};

/// A run's answer to `probe`.
struct ProbedRun {
  LiveRun* run;
  /// Runs with the same model and rules share them.
  std::shared_ptr<const ProbedTexts> texts;
  CodeSpool codes;
};

/// Encodes the texts as each run has encoded its corpus, in as few passes of a model as fit. With `only`, the answer is
/// that of the run at that place.
std::deque<ProbedRun> probe_runs(LiveModel& model, const PromptSource& source, std::optional<Index> only = {});

/// Refuses what that would, but loads no weights. `machine` gives the one for a run's precision.
JobCost probe_cost(LiveModel& model, const PromptSource& source, const std::function<Machine(Precision)>& machine);

/// `probe_runs` as the runs' motifs predict it. It needs a model's tokenizer only for a run that has not stored it.
std::deque<ProbedRun> probe_by_motifs(LiveModel& model, const PromptSource& source, std::optional<Index> only = {});

}  // namespace mechgraph
