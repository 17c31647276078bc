#pragma once

#include <map>

#include "base/typed_json.hpp"

namespace mechgraph {

struct HashedInput {
  std::string name, sha256;
  /// A dictionary's id on Neuronpedia, if it is hosted there.
  std::optional<std::string> neuronpedia;
};
MECHGRAPH_JSON(HashedInput, name, sha256, neuronpedia)

struct CorpusInput : HashedInput {
  /// What was skipped or mended, as `CorpusCounts` names it. In JSON these keys stand beside the name.
  std::map<std::string, Index> counts;
};

/// What activations were made from. All is empty for activations that were made elsewhere.
struct RunInputs {
  HashedInput model, dictionary;
  CorpusInput corpus;
  std::string hook, precision;
  /// What a transcoder predicts.
  std::optional<std::string> output_hook;

  bool are_known() const { return !dictionary.sha256.empty(); }
  /// Equal for the same files of model, dictionary and corpus at the same hook.
  std::string identity() const { return model.sha256 + dictionary.sha256 + corpus.sha256 + hook; }
};

void to_json(Json& json, const RunInputs& value);
void from_json(const Json& json, RunInputs& value);

}  // namespace mechgraph
