#pragma once

#include <map>

#include "engine/dictionary/pass_plan.hpp"
#include "features/activations/collect.hpp"
#include "features/inputs/model_text.hpp"
#include "features/results/settings.hpp"
#include "load/dictionaries/locate.hpp"

namespace mechgraph {

/// The corpora that a job has checked, by all that decides their tokens.
using CheckedTexts = std::map<std::string, std::shared_ptr<const ModelText>>;

/// The model, dictionary and corpus of a run: found and checked, but not yet loaded.
class LocatedInputs {
 public:
  /// Collective. Downloads what is missing.
  LocatedInputs(const Communicator& comm, const RunSettings& settings, CheckedTexts& texts);

  const PretrainedDictionary& dictionary() const { return dictionary_; }
  const ModelText& text() const { return *text_; }
  std::shared_ptr<const ModelText> shared_text() const { return text_; }
  bool is_check_binding() const { return is_check_binding_; }
  std::optional<Index> round_tokens() const { return round_tokens_; }

  /// A hash of all that decides the activations.
  const std::string& fingerprint() const { return fingerprint_; }
  /// Fills in what was left to defaults, or to the dictionary's files.
  void resolve(RunSettings& settings) const;

  Index d_sae() const { return dictionary_.config.d_sae; }
  /// What a rank holds of its activations on the host, until it writes them.
  WaitingCodes waiting_codes() const;

  const RunInputs& inputs() const { return inputs_; }

  /// Without its health and its number in the pass.
  CollectionPlan plan(Output& out, const Path& folder) const { return {&out, folder, fingerprint_, d_sae(), inputs_}; }

  /// Collective. Whether the finished activations in that folder of the output must pass the health check before use.
  bool needs_check(Output& out, const Path& folder) const;

 private:
  Communicator comm_;
  PretrainedDictionary dictionary_;
  std::shared_ptr<const ModelText> text_;
  std::optional<Index> round_tokens_;
  RunInputs inputs_;
  std::string fingerprint_;
  bool is_check_binding_;
};

}  // namespace mechgraph
