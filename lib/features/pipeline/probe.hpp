#pragma once

#include <deque>

#include "features/inputs/prompt_file.hpp"
#include "features/pipeline/code_spool.hpp"
#include "features/results/run_reader.hpp"
#include "job/cost/job_cost.hpp"

namespace mechgraph {

/// Texts as a model reads them, without the BOS that is put before each.
struct ProbedTexts {
  Ragged<TokenId> tokens;
  /// Each text's row in a data file. Empty for one plain text.
  std::vector<Index> rows;
  Index empty_rows = 0;
};

/// A run's answer to `probe`.
struct ProbedRun {
  /// Within its set; else empty.
  std::string name;
  RunReader run;
  /// Runs with the same model and rules share them.
  std::shared_ptr<const ProbedTexts> texts;
  CodeSpool codes;
};

/// Encodes `typed`, or else the file, as each run has encoded its corpus. It takes as few passes of a model as fit,
/// and needs no MPI. `check` is the value of --sae.check, and `device` gives the one for a run's precision.
void probe_runs(std::deque<ProbedRun>& runs, const std::optional<std::string>& typed, const PromptFile& file,
                const MovedWeights& moved, std::optional<bool> check, const std::function<Device(Precision)>& device);

/// Refuses what that would, but loads no weights. `machine` gives the one for a run's precision.
JobCost probe_cost(std::deque<ProbedRun>& runs, const std::optional<std::string>& typed, const PromptFile& file,
                   const MovedWeights& moved, const std::function<Machine(Precision)>& machine);

/// `probe_runs` as the runs' motifs predict it. It needs a model's tokenizer only for a run that has not stored it.
void probe_by_motifs(std::deque<ProbedRun>& runs, const std::optional<std::string>& typed, const PromptFile& file,
                     const MovedWeights& moved);

}  // namespace mechgraph
